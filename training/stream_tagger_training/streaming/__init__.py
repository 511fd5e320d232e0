"""The model that is bundled: a word LSTM that finds acts, and a conversation LSTM over them."""
