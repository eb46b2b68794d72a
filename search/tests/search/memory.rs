use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use sparring_games::{Crazyhouse, Game, random};
use sparring_search::{Batcher, Plan, Search, SelectionRule, Uniform};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes straight to the system allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES.set(BYTES.get().wrapping_add(layout.size()));
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get().wrapping_sub(layout.size()));
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn simulations_allocate_nothing_once_the_lists_have_grown() {
    for rule in [SelectionRule::Puct, crate::GUMBEL] {
        let mut search = Search::new(&Crazyhouse, Crazyhouse.start());
        let mut batcher = Batcher::new(&Crazyhouse, 1 << 20);
        let mut allocations = || {
            let before = ALLOCATIONS.get();
            search.forget();
            batcher.reset();
            search.begin(Plan { rule, ..Plan::play(5000) }, random::stream(0, "", &[]));
            batcher.finish(&mut search, &mut Uniform).unwrap();
            ALLOCATIONS.get() - before
        };
        let first = allocations();
        let second = allocations();
        assert!(
            first > second && second < 100,
            "{second} allocations in 5,000 simulations of {rule:?}"
        );
    }
}

#[test]
fn a_reserved_tree_never_moves() {
    const LIMIT: usize = 1 << 20;
    let mut search = Search::new(&Crazyhouse, Crazyhouse.start());
    let mut batcher = Batcher::new(&Crazyhouse, 0);
    search.reserve(LIMIT);
    let before = BYTES.get();
    search.begin(Plan::play(20_000), random::stream(0, "", &[]));
    while !batcher.deepen(&mut search, &mut Uniform, 4).unwrap() {
        search.prune_to(LIMIT);
    }
    assert!(BYTES.get().wrapping_sub(before) < LIMIT / 16);
}

#[test]
fn pruning_holds_a_long_search_to_its_memory() {
    const LIMIT: usize = 1 << 20;
    let mut search = Search::new(&Crazyhouse, Crazyhouse.start());
    let mut batcher = Batcher::new(&Crazyhouse, 0);
    let before = BYTES.get();
    search.begin(Plan::play(100_000), random::stream(0, "", &[]));
    while !batcher.deepen(&mut search, &mut Uniform, 16).unwrap() {
        search.prune_to(LIMIT);
    }
    // Lists reserve up to twice what they touch.
    assert!(BYTES.get().wrapping_sub(before) < 2 * LIMIT);
    assert_eq!(search.lines().iter().map(|line| line.visits).sum::<u32>(), 100_000);
}
