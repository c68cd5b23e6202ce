from cardwright.cli.main import main

main()
