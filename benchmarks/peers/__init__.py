"""The same job on other frameworks. Each takes BROKER INPUT_TOPIC LABEL_TOPIC STATE_FOLDER."""
