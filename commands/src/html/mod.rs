//! Pages that are one file, and need no network.

use std::path::Path;

use anyhow::Result;
use sparring_games::{Game, GameLine};
use sparring_storage::{Destination, Seal};

use crate::console;

const HEAD: &str = "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">";

/// A page that is about to be written.
pub struct Page {
    kind: Kind,
    destination: Destination,
}

/// Which command writes the page. No command replaces another's page.
#[derive(Clone, Copy)]
pub struct Kind {
    title: &'static str,
    seal: Seal,
}

impl Kind {
    pub const REPORT: Self = Self::new("Sparring report", "<!-- Sparring report ");
    pub const REVIEW: Self = Self::new("Sparring review", "<!-- Sparring review ");
    pub const SWEEP: Self = Self::new("Sparring sweep", "<!-- Sparring sweep ");

    const fn new(title: &'static str, marker: &'static str) -> Self {
        Self { title, seal: Seal { marker } }
    }
}

impl Page {
    /// Refuses to replace any file but an unedited page of this `kind`.
    pub fn claim(out: &Path, kind: Kind) -> Result<Self> {
        Ok(Self {
            kind,
            destination: kind.seal.claim(out, "a page of Sparring's by this command")?,
        })
    }

    /// The `report.html` in the folder of a run or a sweep. One from before pages had a seal may have
    /// been edited, so it goes to `set-aside/`.
    pub fn claim_in(folder: &Path, kind: Kind) -> Result<Self> {
        let out = &folder.join("report.html");
        let unsealed_start = format!("{HEAD}<title>Sparring report</title>");
        if std::fs::read(out).is_ok_and(|page| page.starts_with(unsealed_start.as_bytes())) {
            let moved = sparring_checkpoints::set_aside(folder, out)?;
            console::say(format!("the earlier report is now {}", moved.display()));
        }
        Self::claim(out, kind)
    }

    pub fn path(&self) -> &Path {
        self.destination.path()
    }

    pub fn write(&mut self, body: &str) -> Result<()> {
        let Kind { title, seal } = self.kind;
        let style = include_str!("style.css");
        let script = include_str!("viewer.js");
        let page = format!(
            "{HEAD}{}{} --><title>{title}</title>\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
             <link rel=\"icon\" href=\"data:,\"><style>{style}</style><main>{body}</main>\
             <script type=\"module\">{script}</script></html>\n",
            seal.marker,
            Seal::BLANK
        );
        self.destination.write(&seal.applied_to(page))
    }
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Returns a table row. `tag` is `td` or `th`.
pub fn row(tag: &str, cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let cell = |text: &str| format!("<{tag}>{}</{tag}>", escape(text));
    format!("<tr>{}</tr>", cells.into_iter().map(|text| cell(text.as_ref())).collect::<String>())
}

/// The first row is the heading.
pub fn table(rows: &[Vec<String>]) -> String {
    let tagged =
        rows.iter().enumerate().map(|(at, cells)| row(if at == 0 { "th" } else { "td" }, cells));
    format!("<table>{}</table>", tagged.collect::<String>())
}

/// An image inside a page needs no namespace.
pub fn inline(svg: &str) -> String {
    svg.replace(" xmlns=\"http://www.w3.org/2000/svg\"", "")
}

/// A board, with a slider through the positions of `line`. It belongs in an element of class `game`.
/// `remarks` are by the ply of the move that they follow.
pub fn board<G: Game>(game: &G, line: &GameLine<G>, remarks: &[String]) -> String {
    let mut state = line.start.clone();
    let mut captions = vec!["The start".to_owned()];
    let mut diagrams = vec![game.diagram(&state)];
    for (ply, (played, &choice)) in line.numbered(game).iter().zip(&line.moves).enumerate() {
        let remark = remarks.get(ply).map_or("", String::as_str);
        captions.push(format!("{played} {remark}"));
        game.play(&mut state, choice);
        diagrams.push(game.diagram(&state));
    }
    let last = line.moves.len();
    let captions = captions.iter().enumerate().map(|(ply, caption)| {
        let hidden = if ply == last { "" } else { " hidden" };
        format!("<span data-plies=\"{ply} {ply}\"{hidden}>{}</span>", escape(caption))
    });
    format!(
        "<div class=\"board\">{}<div class=\"steps\"><button data-step=\"-1\" aria-label=\"Back\">‹</button>\
         <input type=\"range\" max=\"{last}\" value=\"{last}\" aria-label=\"Ply\">\
         <button data-step=\"1\" aria-label=\"Forward\">›</button></div><p aria-live=\"polite\">{}</p></div>",
        inline(&sparring_formats::svg::draw(&diagrams)),
        captions.collect::<String>()
    )
}
