from doclift.cli import main

main()
