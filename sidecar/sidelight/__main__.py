from sidelight.cli import main

main()
