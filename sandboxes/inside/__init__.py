"""What runs on the far side, on either back end.

    host <-- frames --> warden --> warm parent --> guest, guest, ...

The warden relays and watches. The warm parent only forks, so that no guest's messages ever lie
in the memory that the next guest inherits. These modules are sent as source to an interpreter
that may be as old as Python 3.9, and import only the standard library and each other.
"""
