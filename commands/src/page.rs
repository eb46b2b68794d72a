//! The files of the page to play in.

macro_rules! page_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../player/web/", $name)))),*] };
}

/// The name and the text of each file.
pub const FILES: [(&str, &str); 16] = page_files!(
    "index.html",
    "style.css",
    "main.js",
    "address.js",
    "analysis.js",
    "board.js",
    "dialogs.js",
    "engine.js",
    "history.js",
    "moves.js",
    "panel.js",
    "pieces.js",
    "puzzles.js",
    "study.js",
    "words.js",
    "worker.js"
);
