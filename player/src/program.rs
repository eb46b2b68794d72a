//! The engine as a program: its arguments, its input and its exit status.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use clap::Parser;
use sparring_errors::{BadInput, refuse};
use sparring_formats::book::BookText;
use sparring_games::Game;
use sparring_onnx::Export;

use crate::{BOOK_FILE, NETWORK_FILE, uci};

const MAX_LINE_BYTES: u64 = 1 << 20;

/// Plays a network from `sparring export`, speaking UCI on stdin and stdout.
#[derive(Parser)]
#[command(name = "sparring-engine", version)]
struct Arguments {
    /// An exported .onnx file [default: network.onnx beside this program]
    #[arg(long, value_name = "FILE")]
    net: Option<PathBuf>,
    /// An opening book [default: book.tsv beside this program, unless --net is given]
    #[arg(long, value_name = "FILE")]
    book: Option<PathBuf>,
}

/// The whole of a UCI engine for your own `games`, such as one game on several boards. It plays the
/// one that the network was exported for.
pub fn main<G: Game>(games: impl IntoIterator<Item = G>) -> ExitCode {
    main_with(|network, book, input, seed| {
        let Some(game) = games.into_iter().find(|game| game.name() == network.game) else {
            refuse!("the network plays {}, and this engine does not", network.game);
        };
        uci::serve(&game, &network, book, input, &mut io::stdout(), seed)
    })
}

/// Runs an engine program around `serve`, which is given the network, the book, the lines of input and a
/// seed.
pub fn main_with(
    serve: impl FnOnce(Export, Option<&BookText>, &Receiver<String>, u64) -> Result<()>,
) -> ExitCode {
    let seed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    let run = |arguments| {
        let (network, book) = read_files(arguments)?;
        serve(network, book.as_ref(), &read_lines()?, seed.into())
    };
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The host has gone, so there is nobody to tell.
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::from(if error.is::<BadInput>() { 2 } else { 1 })
        }
    }
}

fn read_files(Arguments { net, book }: Arguments) -> Result<(Export, Option<BookText>)> {
    let (network, own_book) = match net {
        Some(path) => (path, None),
        None => {
            let program = std::env::current_exe()?;
            let book = Some(program.with_file_name(BOOK_FILE)).filter(|path| path.exists());
            (program.with_file_name(NETWORK_FILE), book)
        }
    };
    let book = book.or(own_book).as_deref().map(BookText::read).transpose()?;
    Ok((Export::read(&network)?, book))
}

/// A line that is too long is dropped whole, like any other that is not a command.
fn read_lines() -> io::Result<Receiver<String>> {
    use std::io::{BufRead, Read};
    let (sender, lines) = sync_channel(64);
    std::thread::Builder::new().spawn(move || {
        let mut input = io::stdin().lock();
        let mut line = Vec::new();
        while let Ok(length @ 1..) = (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)
        {
            if length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
                let _ = input.skip_until(b'\n');
            } else if sender.send(String::from_utf8_lossy(&line).replace('\u{feff}', "")).is_err() {
                return;
            }
            line.clear();
        }
    })?;
    Ok(lines)
}
