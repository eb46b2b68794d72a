//! Puts the runs that have met on one Elo scale, and says which is ahead.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};
use sparring_arena::rating::{Ledger, Ratings};
use sparring_arena::stats::Elo;
use sparring_errors::refuse;

use crate::console;
use crate::history::{History, Rated, at_equal_time};

/// Runs whose checkpoints are linked by games.
pub struct Scale<'a> {
    /// Each run's index, and its rated checkpoint at the time when the shortest of them ends.
    pub members: Vec<(usize, &'a Rated)>,
    pub ratings: Ratings,
    /// The identity of the player at 0, and what the reader knows it as.
    pub anchor: (String, String),
}

impl<'a> Scale<'a> {
    /// A run with fewer than two rated checkpoints is on no scale.
    pub fn of(runs: &'a [History], anchor: Option<&str>) -> Result<Vec<Self>> {
        let mut left: Vec<usize> =
            (0..runs.len()).filter(|&run| runs[run].rated.len() > 1).collect();
        let mut scales = Vec::new();
        let mut has_anchor = false;
        let newest = |run: usize| runs[run].rated.last().map_or("", |rated| &rated.identity);
        while let Some(&first) = left.first() {
            let is_alike = |run: usize| runs[run].ledger.scale() == runs[first].ledger.scale();
            let mut ledger = Ledger::default();
            for &run in left.iter().filter(|&&run| is_alike(run)) {
                ledger.adopt(&runs[run].ledger, &HashMap::new())?;
            }
            let linked = ledger.linked_to([newest(first)]);
            let met: Vec<_> = left
                .extract_if(.., |&mut run| is_alike(run) && linked.contains(newest(run)))
                .collect();
            let rated: Vec<_> = met.iter().map(|&run| &runs[run].rated[..]).collect();
            let members: Vec<_> =
                met.into_iter().zip(at_equal_time(&rated, |rated| rated.seconds)).collect();
            let named = anchor.and_then(|name| {
                let exact = ledger.entrants().rfind(|player| player.name == name);
                exact.or_else(|| ledger.entrants().rfind(|player| player.name.contains(name)))
            });
            has_anchor |= named.is_some();
            let Rated { identity, seconds, .. } = members[0].1;
            let own = (
                identity.clone(),
                format!("{} at {}", runs[first].name, console::duration(*seconds)),
            );
            let anchor = named.map_or(own, |player| (player.identity.clone(), player.name.clone()));
            scales.push(Self { members, ratings: ledger.ratings(), anchor });
        }
        if let Some(name) = anchor.filter(|_| !has_anchor) {
            refuse!(
                "--anchor: no rated player is called '{name}'; `sparring rate RUN PLAYER` rates one"
            );
        }
        Ok(scales)
    }

    pub fn elo(&self, checkpoint: &Rated) -> Option<Elo> {
        self.ratings.difference(&checkpoint.identity, &self.anchor.0)
    }
}

/// Sentences on which of several runs is ahead at equal time, and the same as JSON fields.
pub fn compare(runs: &[History], scales: &[Scale<'_>]) -> (Vec<String>, Value) {
    let mut sentences = Vec::new();
    let mut listed = Vec::new();
    let mut ahead = None;
    for scale in scales.iter().filter(|scale| scale.members.len() > 1) {
        let elo = |member: &&(usize, &Rated)| scale.elo(member.1).map_or(0.0, |elo| elo.elo);
        let Some(&(leader, best)) = scale.members.iter().max_by(|a, b| elo(a).total_cmp(&elo(b)))
        else {
            continue;
        };
        let mut leads_all = scale.members.len() == runs.len();
        for &(run, checkpoint) in &scale.members {
            let at = json!({ "run": runs[run].name, "step": checkpoint.step, "seconds": checkpoint.seconds });
            listed.push(console::joined(at, json!(scale.elo(checkpoint))));
            let lead = scale.ratings.difference(&best.identity, &checkpoint.identity);
            let Some(lead) = lead.filter(|_| run != leader) else { continue };
            let [first, second] = [(leader, best), (run, checkpoint)].map(|(run, at)| {
                format!("{} at {}", runs[run].name, console::duration(at.seconds))
            });
            let inherited = runs[leader].lineage.inherited_seconds;
            let has_head_start = inherited > runs[run].lineage.total_seconds(runs[run].seconds);
            leads_all &= lead.low > 0.0 && !has_head_start;
            sentences.push(if has_head_start {
                format!("{first} leads {second} by {lead} Elo, but inherited more time than that run has had.")
            } else if lead.low > 0.0 {
                format!("{first} is ahead of {second} by {lead} Elo.")
            } else {
                format!("The games so far cannot tell {first} from {second}: {lead} Elo.")
            });
        }
        ahead = leads_all.then_some(&runs[leader].name);
    }
    let is_one_game = runs.iter().all(|run| run.description.game == runs[0].description.game);
    if runs.len() > 1
        && is_one_game
        && scales.first().is_none_or(|scale| scale.members.len() < runs.len())
    {
        let names: Vec<_> = runs.iter().map(|run| &*run.name).collect();
        sentences.push(format!(
            "The runs are not on one scale until `sparring rate {}`.",
            names.join(" ")
        ));
    }
    (sentences, json!({ "ahead": ahead, "at_equal_time": listed }))
}
