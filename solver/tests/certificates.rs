#![allow(clippy::unwrap_used)]

use std::collections::HashMap;

use rand::Rng;
use rand::seq::IndexedRandom;
use sparring_checker::{Theorem, verify};
use sparring_games::random::{self, Random};
use sparring_games::{ClobberBoard, Side};
use sparring_solver::{LongSearch, Options};

const SIDES: [Side; 2] = [Side::White, Side::Black];

fn certificate_with(options: &Options, text: &str, cannibal: bool) -> String {
    let board = ClobberBoard::parse(text, cannibal).unwrap();
    let mut search = LongSearch::new("boards", options, &|_| false).unwrap();
    let results = SIDES.map(|side| (side, search.mover_wins(&board, side).unwrap().unwrap()));
    let mut packed = Vec::new();
    search.certify(&board, &results, &mut packed).unwrap().unwrap();
    String::from_utf8(zstd::decode_all(&packed[..]).unwrap()).unwrap()
}

fn certificate(text: &str, cannibal: bool) -> String {
    certificate_with(&Options { threads: 1, ..Options::default() }, text, cannibal)
}

fn check(text: &str, threads: usize, bytes: usize) -> anyhow::Result<Theorem> {
    verify(&|| Ok(Box::new(text.as_bytes())), threads, bytes)
}

/// Plays every line out on the text of the board, with none of the solver's or the checker's theory.
#[derive(Default)]
struct Minimax(HashMap<(Vec<u8>, u8, bool), bool>);

impl Minimax {
    fn wins(&mut self, board: &[u8], mover: u8, cannibal: bool) -> bool {
        let key = (board.to_vec(), mover, cannibal);
        if let Some(&known) = self.0.get(&key) {
            return known;
        }
        let other = if mover == b'X' { b'O' } else { b'X' };
        let width =
            1 + board.iter().position(|&letter| letter == b'|').unwrap_or(board.len()) as isize;
        let wins = (0..board.len()).filter(|&from| board[from] == mover).any(|from| {
            [1, -1, width, -width].into_iter().any(|step| {
                let to = from.wrapping_add_signed(step);
                let is_target = board
                    .get(to)
                    .is_some_and(|&stone| stone == other || (cannibal && stone == mover));
                is_target && {
                    let mut next = board.to_vec();
                    next[from] = b'.';
                    next[to] = mover;
                    !self.wins(&next, other, cannibal)
                }
            })
        });
        self.0.insert(key, wins);
        wins
    }

    fn confirms(&mut self, Theorem { rules, board, wins, .. }: &Theorem) -> bool {
        let truth =
            [b'X', b'O'].map(|mover| self.wins(board.as_bytes(), mover, rules == "cannibal"));
        wins.iter()
            .zip(truth)
            .all(|(claimed, truth)| claimed.is_none_or(|claimed| claimed == truth))
    }
}

fn random_board(files: usize, ranks: usize, random: &mut Random) -> String {
    let row = |_| (0..files).map(|_| char::from(*b"XXXXXOOOOO.".choose(random).unwrap())).collect();
    (0..ranks).map(row).collect::<Vec<String>>().join("|")
}

#[test]
fn random_boards_get_certificates_of_their_true_outcomes_and_values_that_agree() {
    let random = &mut random::stream(1, "certificates", &[]);
    let mut claims = 0;
    for (files, ranks, cannibal) in
        [(4, 4, false), (7, 2, false), (18, 1, false), (3, 3, true), (5, 2, true)]
    {
        let minimax = &mut Minimax::default();
        for _ in 0..12 {
            let text = random_board(files, ranks, random);
            let theorem = check(&certificate(&text, cannibal), 2, usize::MAX).expect(&text);
            assert!(theorem.board == text && minimax.confirms(&theorem), "{text}");
            let value = ClobberBoard::parse(&text, cannibal).unwrap().value(usize::MAX, &|| false);
            assert_eq!(value.unwrap().wins.map(Some), theorem.wins, "{text}");
            claims += theorem.claims;
        }
    }
    assert!(claims > 200, "only {claims} claims, so the boards are too simple");
}

#[test]
fn a_small_table_and_little_memory_for_the_checker_only_take_longer() {
    let options = Options { threads: 2, table_bytes: 0, seed: Some(3), folder: None };
    let text = certificate_with(&options, "XOXOX|OXOXO|XOXOX|OXOXO", false);
    let theorem = check(&text, 2, 4000).unwrap();
    assert!(theorem.wins == [Some(true); 2] && theorem.passes >= 4, "{theorem:?}");
    // The first claim is the position after the winning move, and one of the passes must miss it.
    let first = text.lines().find(|line| line.starts_with("lost")).unwrap();
    let error = check(&text.replace(&format!("{first}\n"), ""), 2, 4000).unwrap_err();
    assert!(format!("{error:#}").contains("not among the claims"), "{error:#}");
    assert!(check(&text, 1, 10).unwrap_err().to_string().contains("more memory"));
}

#[test]
fn a_large_group_cancels_its_negative_on_a_board_of_two_words() {
    let text = certificate("XOXO|OXOX|XOXO|XXOX + OXOX|XOXO|OXOX|OOXO + (XO)^5 + XXO", false);
    let theorem = check(&text, 1, usize::MAX).unwrap();
    let alone = check(&certificate("(XO)^5 + XXO", false), 1, usize::MAX).unwrap();
    assert_eq!((theorem.wins, theorem.claims), (alone.wins, alone.claims));
}

/// Returns the certificate with each line left out, each word left out, and each word and letter changed.
fn damaged(text: &str, random: &mut Random) -> Vec<String> {
    let mut words: Vec<_> = text.split_whitespace().collect();
    words.extend(["wins", "loses", "X", "O", "-", "=0", "=1", "0", "clobber", "cannibal", "|"]);
    let mut all = Vec::new();
    let mut replace = |start: usize, length: usize, new: &str| {
        all.push([&text[..start], new, &text[start + length..]].concat());
    };
    let start_of = |part: &str| part.as_ptr() as usize - text.as_ptr() as usize;
    for line in text.split_inclusive('\n') {
        replace(start_of(line), line.len(), "");
        replace(start_of(line), text.len() - start_of(line), "");
        for word in line.split_whitespace() {
            replace(start_of(word), word.len(), "");
            replace(start_of(word), word.len(), "-");
            for _ in 0..2 {
                replace(start_of(word), word.len(), words.choose(random).unwrap());
            }
            if word.contains(['X', 'O']) {
                let at = start_of(word) + random.random_range(0..word.len());
                ["X", "O", "."].into_iter().for_each(|letter| replace(at, 1, letter));
            }
        }
    }
    all
}

/// Returns certificates with the same proof and another theorem.
fn misstated(text: &str) -> Vec<String> {
    let board = text.lines().nth(2).unwrap();
    let mut all = vec![
        text.replace("rules clobber", "rules cannibal"),
        text.replace("rules cannibal", "rules clobber"),
    ];
    for at in "board ".len()..board.len() {
        for letter in ["X", "O", "."] {
            all.push(text.replace(board, &[&board[..at], letter, &board[at + 1..]].concat()));
        }
    }
    let replies = text.split_whitespace().filter(|word| word.len() == 4).take(40);
    let verdicts: Vec<_> = replies
        .map(|reply| format!("wins {reply}"))
        .chain(["wins -".into(), "loses".into()])
        .collect();
    for result in text.lines().filter(|line| line.starts_with("result")) {
        let mover = &result[.."result X ".len()];
        all.extend(
            verdicts.iter().map(|verdict| text.replace(result, &format!("{mover}{verdict}"))),
        );
    }
    all
}

#[test]
fn no_damage_makes_the_checker_accept_a_false_claim() {
    let random = &mut random::stream(2, "damage", &[]);
    let minimax = &mut Minimax::default();
    let mut refused = 0;
    let mut tried = 0;
    for (board, cannibal) in [
        ("XOXO|OXOX|XOXO", false),
        ("XOXOX|OXXOO|.X...", false),
        ("(XXO)^4", false),
        ("XOX|OXO|XO.", true),
    ] {
        let text = certificate(board, cannibal);
        assert!(check(&text, 1, usize::MAX).unwrap().claims > 0, "{board}");
        for changed in [damaged(&text, random), misstated(&text)].concat() {
            tried += 1;
            match check(&changed, 1, usize::MAX) {
                Ok(theorem) => assert!(minimax.confirms(&theorem), "{changed}"),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(tried > 1000 && 2 * refused > tried, "{refused} of {tried}");
}

#[test]
fn a_false_claim_is_refused_whatever_replies_it_has() {
    // X wins this row by moving first, so one of its moves has no good reply.
    let row = "XOXOXOXOXO";
    let minimax = &mut Minimax::default();
    assert!(minimax.wins(row.as_bytes(), b'X', false));
    let random = &mut random::stream(3, "replies", &[]);
    let square = |file: u8| format!("{}1", char::from(b'a' + file));
    let steps: Vec<_> = (0..9)
        .flat_map(|file| [square(file) + &square(file + 1), square(file + 1) + &square(file)])
        .collect();
    for _ in 0..300 {
        let reply = |_| if random.random_bool(0.7) { "-" } else { steps.choose(random).unwrap() };
        let replies = (0..9).map(reply).collect::<Vec<_>>().join(" ");
        let text = format!(
            "sparring certificate 1\nrules clobber\nboard {row}\nresult X loses\nvalue |\nlost {row} 0 {replies}\n"
        );
        let error = format!("{:#}", check(&text, 1, usize::MAX).unwrap_err());
        assert!(error.starts_with("line 6"), "{error}");
    }
}
