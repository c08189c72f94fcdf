"""A GGUF model on llama.cpp, through the extra `gguf`. Nothing in here imports torch."""
