//! Diagrams as SVG, for reports and notebooks. A square is 100 units wide.

use std::collections::BTreeMap;

use sparring_games::{Diagram, Piece, Side};

/// Room for the coordinates, and for a pocket above and below the board.
const MARGIN: usize = 44;
const POCKET: usize = 90;
const PIXELS: f64 = 360.0;

/// Draws all the positions of a game in one picture, which shows the last. An element that is not in every
/// position has `data-plies="FIRST LAST"`, so that a page can show any other ply.
pub fn draw(diagrams: &[Diagram]) -> String {
    let Some(&Diagram { files, ranks, .. }) = diagrams.first() else { return String::new() };
    // A board with nothing but pawns is drawn as stones.
    let is_chess = diagrams[0].squares.iter().flatten().any(|piece| piece.role != 'p');
    let pocket = if is_chess { POCKET } else { 0 };
    let width = MARGIN + 100 * files;
    let height = MARGIN + 100 * ranks + 2 * pocket;
    let scale = PIXELS / width.max(height) as f64;
    let corner = |square: usize| {
        (MARGIN + 100 * (square % files), pocket + 100 * (ranks - 1 - square / files))
    };
    let fill = |square: usize, colour: &str| {
        let (x, y) = corner(square);
        format!(r#"<rect x="{x}" y="{y}" width="100" height="100" fill="{colour}"/>"#)
    };

    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{:.0}" height="{:.0}" font-family="sans-serif" text-anchor="middle"><g fill="#777" font-size="30">"##,
        scale * width as f64,
        scale * height as f64
    );
    for (file, letter) in ('a'..).take(files).enumerate() {
        let (x, y) = corner(file);
        svg += &format!(r#"<text x="{}" y="{}">{letter}</text>"#, x + 50, y + 132);
    }
    for rank in 0..ranks {
        svg += &format!(r#"<text x="20" y="{}">{}</text>"#, corner(rank * files).1 + 60, rank + 1);
    }
    svg += "</g>";
    svg.extend((0..files * ranks).map(|square| {
        let is_dark = (square % files + square / files).is_multiple_of(2);
        fill(square, if is_dark { "#b9936a" } else { "#ead9b5" })
    }));

    // Each element with its layer, and the stretches of plies in which it is shown.
    let mut shown = BTreeMap::<(u8, String), Vec<[usize; 2]>>::new();
    for (ply, diagram) in diagrams.iter().enumerate() {
        let mut elements = Vec::new();
        for (square, piece) in diagram.squares.iter().enumerate() {
            if ply > 0 && diagrams[ply - 1].squares.get(square) != Some(piece) {
                elements.push((0, fill(square, "#e8d44d88")));
            }
            elements.extend(piece.map(|piece| (1, draw_piece(piece, corner(square), is_chess))));
        }
        for (side, y) in [(Side::Black, 0), (Side::White, height - 100)] {
            let held = diagram.pockets.iter().filter(|piece| piece.side == side).enumerate();
            elements.extend(
                held.map(|(at, &piece)| (1, draw_piece(piece, (MARGIN + 110 * at, y), true))),
            );
        }
        for element in elements {
            let stretches = shown.entry(element).or_default();
            match stretches.last_mut() {
                Some([_, last]) if *last + 1 == ply => *last = ply,
                _ => stretches.push([ply, ply]),
            }
        }
    }
    for ((_, element), stretches) in shown {
        for [first, last] in stretches {
            svg += &match (first, last + 1 == diagrams.len()) {
                (0, true) => element.clone(),
                (_, true) => format!(r#"<g data-plies="{first} {last}">{element}</g>"#),
                _ => format!(r#"<g data-plies="{first} {last}" display="none">{element}</g>"#),
            };
        }
    }
    svg + "</svg>"
}

fn draw_piece(
    Piece { side, role, count, .. }: Piece,
    (x, y): (usize, usize),
    is_chess: bool,
) -> String {
    let (own, other) =
        if side == Side::White { ("#fdfbf5", "#23272d") } else { ("#33373e", "#fdfbf5") };
    let text = |size: usize, (right, down): (usize, usize), paint: &str, text: &str| {
        format!(
            r#"<text x="{}" y="{}" font-size="{size}" {paint}>{text}</text>"#,
            x + right,
            y + down
        )
    };
    let figure =
        "pnbrqk".chars().zip("♟♞♝♜♛♚".chars()).find(|&(letter, _)| is_chess && letter == role);
    let count = if count > 1 { count.to_string() } else { String::new() };
    if let Some((_, figure)) = figure {
        let paint =
            format!(r##"fill="{own}" stroke="#101215" stroke-width="5" paint-order="stroke""##);
        // The Unicode variation selector keeps a pawn from being drawn as an emoji.
        let piece = text(92, (50, 82), &paint, &format!("{figure}\u{fe0e}"));
        return if count.is_empty() {
            piece
        } else {
            piece + &text(36, (96, 84), r##"fill="#777""##, &count)
        };
    }
    let stone = format!(
        r##"<circle cx="{}" cy="{}" r="37" fill="{own}" stroke="#101215" stroke-width="3"/>"##,
        x + 50,
        y + 50
    );
    let label =
        if role != 'p' && role.is_alphanumeric() { format!("{role}{count}") } else { count };
    if label.is_empty() {
        stone
    } else {
        stone + &text(40, (50, 64), &format!(r#"fill="{other}""#), &label)
    }
}
