from testmettle.cli.main import main

main()
