from byline_agents.cli import main

main()
