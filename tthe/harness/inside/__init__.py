"""What runs in a harness's guest. These modules import the standard library and each other."""
