base: whisper-small
