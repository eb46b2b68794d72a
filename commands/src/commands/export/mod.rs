mod folder;
mod nnue;
mod verify;

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::Serialize;
use serde_json::json;
use sparring_arena::BookChoice;
use sparring_checkpoints::Checkpoint;
use sparring_errors::refuse;
use sparring_formats::book::{Book, BookText};
use sparring_games::Game;
use sparring_network::Folded;
use sparring_onnx::Export;
use sparring_player::{BOOK_FILE, NETWORK_FILE};
use sparring_storage::Seal;

use self::folder::Folder;
use self::verify::Reference;
use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::{page, signals};

/// The source tree that this binary was built from.
const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// One file, for any ONNX runtime
    Onnx,
    /// A folder with a UCI engine that needs nothing installed
    Engine,
    /// A folder with a page to play in, for any static web server
    Web,
    /// One file that Fairy-Stockfish evaluates with, distilled from the checkpoint
    Nnue,
}

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    checkpoint: String,
    #[arg(long, ignore_case = true)]
    format: Format,
    /// A new path, or an earlier export to replace
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// Export for another size of board [default: the one it was trained on]
    #[arg(long)]
    game: Option<String>,
    /// The opening book of an engine or a page [default: a shipped player's own]
    #[arg(long, value_name = "FILE|none")]
    book: Option<String>,
    #[command(flatten, next_help_heading = "For --format nnue")]
    nnue: nnue::Options,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let checkpoint = sparring_arena::load_checkpoint(&arguments.checkpoint, &mut console::warn)?;
    let Arguments { format, out, game, .. } = arguments;
    if *format == Format::Web && !catalog.has_web_page() {
        refuse!("the web page only shows Sparring's own games; export an engine or ONNX");
    }
    let game = catalog.find(game.as_ref().unwrap_or(&checkpoint.description.game))?;
    let has_book = matches!(format, Format::Engine | Format::Web);
    if arguments.book.is_some() && !has_book {
        refuse!("--book is for --format engine and web");
    }
    if *format == Format::Nnue {
        return nnue::export(&game, &checkpoint, &arguments.nnue, out);
    }
    arguments.nnue.check_unused()?;
    let program = catalog.program();
    if program.is_none() && *format != Format::Onnx {
        refuse!(
            "the Python package exports ONNX and NNUE; an engine or a page needs the program of ./install"
        );
    }
    let engine = format!("{}-engine{EXE_SUFFIX}", program.unwrap_or_default());
    let book = match &arguments.book {
        Some(name) => BookChoice::named(name),
        None if has_book && game.to_string() == checkpoint.description.game => BookChoice::Shipped,
        None => BookChoice::None,
    };
    let book = book.read(&arguments.checkpoint)?;
    game.commands().export(&checkpoint, book.as_ref(), *format, &engine, out)
}

/// `engine` is the file name of the engine program.
pub fn export<G: Game>(
    game: &G,
    checkpoint: &Checkpoint,
    book: Option<&BookText>,
    format: Format,
    engine: &str,
    out: &Path,
) -> Result<Output> {
    checkpoint.check_plays(&game.name(), &game.shape())?;
    book.map(|text| Book::parse(game, text)).transpose()?;
    // A signal now lets the export finish or clear up, instead of leaving half of it.
    let stop = signals::watch()?;
    let step = checkpoint.description.step;
    let network = Folded::new(&checkpoint.weights);
    let model =
        sparring_onnx::write(&network, &checkpoint.search, step, &game.name(), &game.shape());
    let mut reference = Reference::new(game, &network)?;
    let difference = reference.compare(&Export::parse(&model)?)?;
    let next_step = if format == Format::Onnx {
        Seal { marker: sparring_onnx::CHECKSUM_MARKER }
            .claim(out, "an earlier export")?
            .write(&model)?;
        "It also plays as a PLAYER in match, puzzles and analyse.".into()
    } else {
        let mut folder = Folder::prepare(out)?;
        folder.write(NETWORK_FILE, &model)?;
        // A page cannot tell a file that is missing from one that has failed to load, so it gets an empty one.
        if book.is_some() || format == Format::Web {
            folder.write(BOOK_FILE, book.map_or(&[], |book| book.text.as_bytes()))?;
        }
        let next_step = if format == Format::Engine {
            reference.compare_engine(&folder.copy(&engine_program(engine)?, engine)?)?;
            format!("Give your chess program {}.", out.join(engine).display())
        } else {
            folder.copy(&build_wasm()?, "sparring.wasm")?;
            page::FILES.iter().try_for_each(|(name, text)| folder.write(name, text.as_bytes()))?;
            "Serve that folder, for example with `python3 -m http.server` inside it.".into()
        };
        ensure!(!stop(), "stopped; {} was not written", out.display());
        folder.commit(json!({ "format": format, "game": game.name(), "step": step }))?;
        next_step
    };
    let text = format!(
        "Wrote {}: {} at step {step}, which computes what the checkpoint does.\n{next_step}",
        out.display(),
        game.name()
    );
    let json = json!({
        "out": out.to_string_lossy(), "format": format, "game": game.name(), "step": step, "max_difference": difference,
    });
    Ok(Output::new(text, json))
}

fn engine_program(name: &str) -> Result<PathBuf> {
    let program = std::env::current_exe()?.with_file_name(name);
    ensure!(
        program.is_file(),
        "{} is missing; build it together with this program",
        program.display()
    );
    Ok(program)
}

/// Only this export needs a WebAssembly toolchain, so the module is built when first asked for.
fn build_wasm() -> Result<PathBuf> {
    let script = Path::new(SOURCE).join("scripts/build-wasm");
    let built =
        Command::new("bash").arg(&script).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let built = built.with_context(|| {
        format!(
            "the web page is built from Sparring's source, but {} does not run",
            script.display()
        )
    })?;
    ensure!(
        built.status.success(),
        "the WebAssembly module could not be built; the cause is above"
    );
    Ok(String::from_utf8(built.stdout)?.trim_end().into())
}
