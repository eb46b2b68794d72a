//! Tells an engine from another that has taken its place.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use sparring_search::lock;

use crate::ExternalEngine;

/// What engines call the networks and settings that they load from beside themselves.
const LOADED: [&str; 9] = ["onnx", "nnue", "nn", "net", "pb", "gz", "bin", "ini", "config"];
const MOST_SCRIPT_BYTES: u64 = 1 << 16;

/// A checksum of the program, of the files that its arguments and options name, of those that a script
/// among these names, and of the networks beside any of them. It stays the same while this process runs.
pub fn fingerprint(engine: &ExternalEngine) -> u32 {
    static KNOWN: LazyLock<Mutex<HashMap<Vec<String>, u32>>> = LazyLock::new(Mutex::default);
    let values = engine.options.iter().map(|(_, value)| value);
    let words = engine.command.iter().chain(values).cloned().collect();
    *lock(&KNOWN).entry(words).or_insert_with_key(|words| {
        let mut hasher = crc32fast::Hasher::new();
        for file in files_of(words).iter().flat_map(File::open) {
            let mut file = BufReader::new(file);
            while let Ok(bytes @ [_, ..]) = file.fill_buf() {
                let length = bytes.len();
                hasher.update(bytes);
                file.consume(length);
            }
        }
        hasher.finalize()
    })
}

/// The first of `words` is the program.
fn files_of(words: &[String]) -> BTreeSet<PathBuf> {
    let file = |path: &Path| path.canonicalize().ok().filter(|path| path.is_file());
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let program = words.first().filter(|program| !program.contains('/')).and_then(|program| {
        std::env::split_paths(&search_path).find_map(|folder| file(&folder.join(program)))
    });
    let parts = words.iter().flat_map(|word| word.split(['=', ' ']).chain([&**word]));
    let mut files: BTreeSet<_> =
        parts.filter_map(|part| file(part.as_ref())).chain(program).collect();
    for script in files.clone() {
        let is_small = script.metadata().is_ok_and(|file| file.len() <= MOST_SCRIPT_BYTES);
        let text =
            is_small.then(|| std::fs::read_to_string(&script).ok()).flatten().unwrap_or_default();
        let words = text.split(|letter: char| letter.is_whitespace() || "=\"';".contains(letter));
        files.extend(
            words.filter(|word| word.contains(['/', '.'])).filter_map(|word| file(word.as_ref())),
        );
    }
    let folders: BTreeSet<_> =
        files.iter().filter_map(|file| file.parent().map(Path::to_owned)).collect();
    let beside =
        folders.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let is_loaded =
        |path: &PathBuf| path.extension().is_some_and(|end| LOADED.iter().any(|own| end == *own));
    files.extend(beside.filter(is_loaded).filter_map(|path| file(&path)));
    files
}
