from tthe.cli import main

main()
