"""Writing a model file together with its words file."""

from numbagpt.data.known_words import KnownWords
from numbagpt.data.text_io import FilePath
from numbagpt.storage.words_file import get_words_path, serialize_known_words, validate_words_path
from numbagpt.system.files import save_files, validate_output_path


def save_model(path: FilePath, content: bytes, known_words: KnownWords | None, force: bool) -> None:
    path = validate_output_path(path, force)
    if not known_words:
        save_files({path: content}, force)
        return
    words_path, words_content = get_words_path(path), serialize_known_words(known_words, content)
    if not force:
        validate_words_path(path, expected=words_content)
    # The words may be confidential, so only their owner can read the file.
    save_files({words_path: words_content, path: content}, force, private=[words_path])
