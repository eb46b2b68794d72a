use sparring_games::Game;

use super::{Judgement, Review};

const WIDTH: f32 = 400.0;
const HEIGHT: f32 = 120.0;
/// The padding keeps a mark at the edge from being clipped.
const INSET: f32 = 6.0;
/// The colour of each [`Judgement`]'s mark.
const COLOURS: [&str; 4] = ["", "#3d9be0", "#e69f00", "#df4343"];

impl<G: Game> Review<G> {
    /// White's chances through the game as SVG, with a mark on each faulty move. Each ply has a column
    /// with `data-ply`, for a page to take clicks on and to highlight.
    pub fn graph(&self) -> String {
        let chances = self.chances();
        let step = (WIDTH - 2.0 * INSET) / self.verdicts.len().max(1) as f32;
        let point = |ply: usize| {
            (INSET + step * ply as f32, INSET + (HEIGHT - 2.0 * INSET) * (1.0 - chances[ply]))
        };
        let points = (0..chances.len()).map(point).map(|(x, y)| format!("{x:.1},{y:.1} "));
        let right = WIDTH - INSET;
        let middle = HEIGHT / 2.0;
        let mut svg = format!(
            r##"<svg class="graph" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="White's chances"><rect width="{WIDTH}" height="{HEIGHT}" rx="6" fill="#3b3f47"/><polygon points="{INSET},{HEIGHT} {}{right},{HEIGHT}" fill="#f3efe4"/><path d="M0 {middle}H{WIDTH}" stroke="#888" stroke-width="1" stroke-dasharray="4"/>"##,
            points.collect::<String>()
        );
        for (ply, verdict) in (1..).zip(&self.verdicts) {
            if verdict.judgement != Judgement::Ok {
                let (x, y) = point(ply);
                let colour = COLOURS[verdict.judgement as usize];
                svg += &format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="4.5" fill="{colour}"/>"#);
            }
        }
        for (ply, chance) in chances.iter().enumerate() {
            svg += &format!(
                r#"<rect data-ply="{ply}" x="{:.1}" width="{step:.1}" height="{HEIGHT}" fill="transparent"><title>White {:.0}%</title></rect>"#,
                point(ply).0 - step / 2.0,
                100.0 * chance
            );
        }
        svg + "</svg>"
    }
}
