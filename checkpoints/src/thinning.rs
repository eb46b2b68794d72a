const MOST_KEPT: usize = 24;
const NEWEST_KEPT: usize = 3;

/// The checkpoints to delete, given their steps in order. The first, the newest and the `needed`
/// stay, and the rest end up evenly spaced in the square root of the step: closer where strength
/// changes faster.
pub fn surplus(mut steps: Vec<u64>, needed: &[u64]) -> Vec<u64> {
    let mut surplus = Vec::new();
    while steps.len() > MOST_KEPT {
        let gap = |at: &usize| (steps[at + 1] as f64).sqrt() - (steps[at - 1] as f64).sqrt();
        let free = (1..steps.len() - NEWEST_KEPT).filter(|&at| !needed.contains(&steps[at]));
        let Some(crowded) = free.min_by(|a, b| gap(a).total_cmp(&gap(b))) else { break };
        surplus.push(steps.remove(crowded));
    }
    surplus
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_few_checkpoints_from_all_of_its_life() {
        let mut kept = Vec::new();
        for step in 0..10_000 {
            kept.push(step);
            let surplus = surplus(kept.clone(), &[5001, 5002]);
            kept.retain(|step| !surplus.contains(step));
        }
        assert_eq!(kept.len(), MOST_KEPT);
        assert_eq!((kept[0], &kept[MOST_KEPT - 3..]), (0, &[9997, 9998, 9999][..]));
        assert!(kept.contains(&5001) && kept.contains(&5002));
        assert!(kept.windows(2).all(|pair| pair[1] - pair[0] < 2000), "{kept:?}");
    }
}
