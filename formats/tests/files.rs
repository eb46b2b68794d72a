#![allow(clippy::unwrap_used)]

use std::io::{Read, Write};

use sparring_formats::{openings, pgn, puzzles, text};
use sparring_games::{Clobber, Crazyhouse, Game, GameLine, Outcome, Side, random};

const GAME: &str = "[White \"René\"]\n[Result \"1-0\"]\n\n1. e4 d5 2. exd5 Qxd5 3. P@e4 1-0\n";

/// Each game's moves and result, or why it is broken.
fn read(bytes: &[u8]) -> Vec<String> {
    let mut reader = pgn::Reader::new(bytes).unwrap();
    let describe = |entry: pgn::Entry| match entry.replay(&Crazyhouse) {
        Ok(line) => {
            let moves: Vec<_> = line.moves.iter().map(|&choice| Crazyhouse.uci(choice)).collect();
            format!("{} {}", moves.join(" "), entry.result().map_or("*", Outcome::pgn))
        }
        Err(error) => format!("line {}: {error}", entry.line),
    };
    std::iter::from_fn(|| reader.next_game().unwrap()).map(describe).collect()
}

fn read_all(mut source: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).unwrap();
    bytes
}

/// Compresses in two streams, as a parallel compressor does.
fn in_two_streams(pack: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let (first, second) = GAME.as_bytes().split_at(20);
    [pack(first), pack(second)].concat()
}

fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut writer =
        lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    writer.write_all(bytes).unwrap();
    writer.finish().unwrap()
}

/// A zip archive as macOS writes it, with each size after its file.
fn zipped() -> Vec<u8> {
    let (first, second) = GAME.split_once('\n').unwrap();
    let mut archive = zip::ZipWriter::new_stream(Vec::new());
    for (name, text) in [("a/1.pgn", first), ("__MACOSX/a/._1.pgn", "\0\0"), ("a/2.pgn", second)] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn every_latin_1_letter_is_read_as_itself() {
    for letter in '\u{a1}'..='\u{ff}' {
        for name in [
            format!("{letter}{letter}àèìòù"),
            format!("{letter}ke"),
            format!("Bj{letter}rn M{letter}ller"),
        ] {
            let line = format!("[White \"{name}\"]");
            let bytes: Vec<u8> = line.chars().map(|letter| letter as u8).collect();
            assert_eq!(text::Lines::new(&bytes[..]).unwrap().next_line(), Ok(Some(line)));
        }
    }
}

#[test]
fn notes_are_written_again_however_they_were_typed() {
    let typed = "{Intro} 1.e4!? +- ;a } b\n1...e5$2{two\n\n% lines}(1...d5?! 2.exd5 (2.P @ e4{x}) ±) 1-0 {End}";
    let expected = "{ Intro } 1. e4 $5 $18 ; a } b\n 1... e5 $2 { two\n\n% lines } \
        ( 1... d5 $6 2. exd5 ( 2. P@e4 { x } ) $16 ) { End } 1-0\n\n";
    let rewrite = |text: &str| {
        let entry = pgn::Reader::new(text.as_bytes()).unwrap().next_game().unwrap().unwrap();
        let line = entry.replay(&Crazyhouse).unwrap();
        pgn::write(&Crazyhouse, entry.tags.clone(), &line, entry.result(), entry.notes())
    };
    let written = rewrite(typed);
    let moves = written.split_once("\n\n").unwrap().1;
    assert!(moves.split_whitespace().eq(expected.split_whitespace()), "{written}");
    assert!(moves.contains("two\n\n% lines") && rewrite(&written) == written, "{written}");
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let marked = format!("\u{feff}{GAME}");
    for bytes in [
        marked.clone().into_bytes(),
        GAME.replace('\n', "\r\n").into_bytes(),
        GAME.replace('\n', "\r").into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        GAME.chars().map(|letter| letter as u8).collect(),
        in_two_streams(|part| zstd::encode_all(part, 1).unwrap()),
        // A skippable frame comes first in Lichess's files.
        [b"P*M\x18\x04\0\0\0size".into(), zstd::encode_all(GAME.as_bytes(), 1).unwrap()].concat(),
        in_two_streams(|part| read_all(flate2::read::GzEncoder::new(part, Default::default()))),
        in_two_streams(|part| read_all(bzip2::read::BzEncoder::new(part, Default::default()))),
        in_two_streams(xz),
        zipped(),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(text::read(file.path()).unwrap(), GAME);
    }
}

#[test]
fn a_latin_1_file_has_the_same_games() {
    let text = GAME.replace("2. exd5 ", "2.\u{a0}exd5\u{a0}{déjà vu} ").replace("1-0", "½-½");
    let bytes: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
    assert_eq!(read(&bytes), ["e2e4 d7d5 e4d5 d8d5 P@e4 1/2-1/2"]);
}

#[test]
fn pgn_reads_the_same_however_it_was_typed() {
    for text in [
        GAME.replace('\n', "\n\n"),
        GAME.replace("\n\n", "\n"),
        GAME.replace("]\n", "] ").replace(" \n", " "),
        GAME.replace("P@e4", "P @ e4"),
        GAME.replace("P@e4", "P\n@ e4 !?"),
        GAME.replace("P@e4", "@e4$1"),
        GAME.replace("Result", "result").replace(". ", "."),
        GAME.replace("d5 2.", "{a\n\n[%clk 0:01]} 1... d5 (1... Ke4 (1... @@) 2. x) ; e5\n2."),
        GAME.replace("1. e4", "1. e2e4").replace("[Result \"1-0\"]\n", ""),
        format!("My club's games\n\n{GAME}\nExported on Monday\n"),
    ] {
        assert_eq!(read(text.repeat(2).as_bytes()), ["e2e4 d7d5 e4d5 d8d5 P@e4 1-0"; 2], "{text}");
    }
    let spaced = "[FEN \"5rk1/5ppp/7B/8/8/8/8/K5R1[N] w - - 0 1\"]\n\n1. N @ e7 + Kh8 2. Bxg7 #";
    assert_eq!(read(spaced.as_bytes()), ["N@e7 g8h8 h6g7 *"]);
}

#[test]
fn a_broken_game_is_named_and_spares_its_neighbours() {
    for (broken, cause) in [
        (GAME.replace("P@e4", "Q@e4"), "ply 5: 'Q@e4'"),
        (GAME.replace("P@e4", "ex"), "ply 5: 'ex'"),
        (GAME.replace("P@e4", "(P@e4"), "never closed"),
        (GAME.replace("P@e4", "{P@e4"), "never closed"),
        (GAME.replace("P@e4", &"(".repeat(2000)), "nest deeper"),
        (GAME.replace("P@e4", &"Nf3 Nf6 Ng1 Ng8\n".repeat(1300)), "more than 5000 plies"),
        (GAME.replace("P@e4", &"Nf3 Nf6 Ng1 Ng8\n".repeat(70_000)), "longer than"),
        (format!("[Site \"{}\"]\n{GAME}", "a".repeat(4097)), "longer than 4096"),
        (
            (0..60_000).map(|n| format!("[T{n} \"\"]\n")).collect::<String>() + GAME,
            "than 1000 tags",
        ),
    ] {
        let games = read(format!("{GAME}\n{broken}\n{GAME}").as_bytes());
        assert!(games[1].starts_with("line 6: ") && games[1].contains(cause), "{}", games[1]);
        assert_eq!((games.len(), &games[0]), (3, &games[2]));
    }
}

#[test]
fn an_endless_line_is_refused() {
    let error = pgn::Reader::new(std::io::repeat(b'a')).unwrap().next_game().unwrap_err();
    assert!(error.0.contains("line 1: longer than"), "{error}");
}

#[test]
fn written_games_read_back_with_names_as_text() {
    let game = Clobber::<2>::new("clobber:10x10".parse().unwrap());
    let moves =
        random::play_random_moves(&game, &mut game.start(), 40, &mut random::stream(0, "", &[]));
    let line = GameLine { start: game.start(), moves };
    let mut tags = pgn::Tags::default();
    tags.set("White", "a \"b\"]\n[Result \"0-1\\");
    let text = pgn::write(&game, tags, &line, Some(Outcome::win(Side::White)), &[]);
    let entry = pgn::Reader::new(text.as_bytes()).unwrap().next_game().unwrap().unwrap();
    assert_eq!(entry.tag("White"), Some("a \"b\"] [Result \"0-1\\"));
    assert_eq!(
        (entry.result(), entry.replay(&game).unwrap().moves),
        (Some(Outcome::win(Side::White)), line.moves)
    );
}

#[test]
fn a_book_skips_illegal_openings_and_ignores_variations() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "1. e4 (1. Ke5) e5\n1. e5 *\n1. d4\n").unwrap();
    let book = openings::read(&Crazyhouse, file.path(), Game::parse_fen, &mut drop).unwrap();
    assert_eq!(book.openings.iter().map(|opening| opening.moves.len()).collect::<Vec<_>>(), [2, 1]);
    assert!(
        matches!(&book.skipped[..], [only] if only.0.contains("line 2: ply 1")),
        "{:?}",
        book.skipped
    );
}

#[test]
fn puzzle_tables_as_spreadsheets_save_them() {
    let clean =
        puzzles::parse("game\tfen\tbest_moves\tvalue\nclobber\tPpP w\ta1b1 c1b1\twin\n").unwrap();
    for text in [
        "Game,FEN,Best Moves,Value\nClobber,PpP w,\"a1b1,c1b1\",WIN\n,,,\n",
        "My puzzles\n\nvalue; best_moves; fen; game\n win; a1b1 c1b1; PpP w ; clobber \n\n",
    ] {
        let read: Vec<_> = puzzles::parse(text)
            .unwrap()
            .into_iter()
            .map(|p| puzzles::Puzzle { line: 2, ..p })
            .collect();
        assert_eq!(read, clean, "{text}");
    }
    assert_eq!(
        puzzles::parse("PpP w - - id \"a; bm b\"; bm a1b1 c1b1;").unwrap()[0].best_moves,
        clean[0].best_moves
    );
    assert_eq!(puzzles::parse("fen,bm,ply\nPp w,a1b1,10.0\n").unwrap()[0].ply, Some(10));
    assert!(puzzles::parse("fen\tbest_moves\nPp w\n").unwrap_err().0.contains("line 2"));
}

#[test]
fn a_partial_download_keeps_the_games_before_the_cut() {
    let text: String = (0..20_000).map(|n| format!("[Round \"{n}\"]\n\n1. e4 1-0\n\n")).collect();
    let packed = zstd::encode_all(text.as_bytes(), 1).unwrap();
    let mut reader = pgn::Reader::new(&packed[..packed.len() - 100]).unwrap();
    let entries: Vec<_> = std::iter::from_fn(|| reader.next_game().unwrap()).collect();
    let (last, whole) = entries.split_last().unwrap();
    assert!(whole.len() > 10_000 && whole.iter().all(|entry| entry.replay(&Crazyhouse).is_ok()));
    assert!(last.replay(&Crazyhouse).unwrap_err().0.contains("cut short"));
}

#[test]
fn epd_operations_may_be_in_capitals() {
    let read = puzzles::parse("k7/8/8/8/8/8/8/K6R w - - ID \"x\"; BM Rh8+;").unwrap();
    assert_eq!(read[0].best_moves, ["Rh8+"]);
    assert!(Crazyhouse.parse_fen(&read[0].fen).is_ok());
}

#[test]
fn a_last_game_without_its_result_is_whole_unless_the_file_seems_cut() {
    let is_cut = |text: &str| {
        let mut reader = pgn::Reader::new(text.as_bytes()).unwrap();
        std::iter::from_fn(|| reader.next_game().unwrap()).last().unwrap().cut_off
    };
    let tags = "[Result \"1-0\"]\n\n";
    let wrapped = "1. Nf3 Nf6 2. Ng1 Ng8 ".repeat(3);
    for moves in
        ["1. d2d4 d7d5\n2. Ng1f3", "1. d4 d5 2. Nf3\n", "1. d4\n\n[Result \"0-1\"]\n\n1. c4"]
    {
        assert!(!is_cut(&format!("{tags}{moves}")), "{moves}");
    }
    for moves in
        ["1. d4 d5 2. Nf3", "1. d4 d5\n2.", &format!("{wrapped}\n"), "1. d4 1-0\n\n1. c4\n"]
    {
        assert!(is_cut(&format!("{tags}{moves}")), "{moves}");
    }
}

#[test]
fn no_row_of_a_table_vanishes() {
    let lines =
        |text| puzzles::parse(text).map(|rows| rows.iter().map(|row| row.line).collect::<Vec<_>>());
    assert_eq!(
        lines("score;fen;bm\n#-2;Pp w;a1b1\n# 3;Pp w;a1b1\n#remark\n#N/A;Pp w;a1b1\n"),
        Ok(vec![2, 5])
    );
    assert_eq!(lines("fen,bm\n#Pp w,a1b1\nPp w,a1b1\n"), Ok(vec![3]));
    assert_eq!(
        lines("note,fen,bm\n\"a\n\n# \"\"b\"\"\",Pp w,a1b1\n5\" c,Pp w,a1b1\n"),
        Ok(vec![2, 5])
    );
    assert!(
        lines("fen,bm,note\nPp w,a1b1,\"a\nPp w,a1b1\n")
            .unwrap_err()
            .0
            .contains("line 2: a quotation")
    );
    assert_eq!(lines("Pp w 0 1 bm a1b1;"), Ok(vec![1]));
}
