//! The mutation sampler of Davis and Rehder (2020), in expectation.

use crate::numbers::Number;

/// The pairs of states that differ in one variable.
#[rustfmt::skip]
const EDGES: [(usize, usize); 12] = [
    (0, 1), (2, 3), (4, 5), (6, 7), (0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7),
];

/// Expected visits to each state in the first `length` states of a Metropolis chain on `joint`
/// that starts with all variables absent or all present. A fraction of a step counts in part.
#[inline(always)]
pub fn visits<N: Number>(joint: &[N; 8], length: N) -> [N; 8] {
    let (zero, third, one) = (length.constant(0.0), length.constant(1.0 / 3.0), length.constant(1.0));
    let mut rates = [[zero; 2]; EDGES.len()];
    for (edge, &(from, to)) in EDGES.iter().enumerate() {
        let scale = third / joint[from].max(joint[to]);
        rates[edge] = [joint[to] * scale, joint[from] * scale];
    }

    let mut now = [zero; 8];
    (now[0], now[7]) = (length.constant(0.5), length.constant(0.5));
    let mut visits = now;
    let mut step = 1.0;
    while length.reaches(step) {
        let mut next = now;
        for (edge, &(from, to)) in EDGES.iter().enumerate() {
            let flow = now[from] * rates[edge][0] - now[to] * rates[edge][1];
            next[from] = next[from] - flow;
            next[to] = next[to] + flow;
        }
        now = next;
        let counted = one.min((length - length.constant(step)).max(zero));
        for state in 0..8 {
            visits[state] = visits[state] + counted * now[state];
        }
        step += 1.0;
    }
    visits
}
