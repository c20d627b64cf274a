from ungarble.cli import main

main()
