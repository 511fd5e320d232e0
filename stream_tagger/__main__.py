from stream_tagger.cli import main

main()
