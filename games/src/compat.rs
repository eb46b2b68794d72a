//! Names of earlier releases.

#[deprecated = "renamed to `Solution`"]
pub type Foresight = crate::Solution;

#[deprecated = "renamed to `Fields`"]
pub type Line<'a> = crate::files::epd::Fields<'a>;

/// Keeps the old name of [`Game::solve`](crate::Game::solve) working in a game that has a solver.
macro_rules! foresee_by_solving {
    () => {
        fn foresee(
            &self,
            state: &Self::State,
            legal: &[Self::Move],
            budget: u32,
        ) -> Option<crate::Solution> {
            self.solve(state, legal, budget)
        }
    };
}
pub(crate) use foresee_by_solving;
