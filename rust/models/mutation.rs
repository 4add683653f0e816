//! The mutation sampler of Davis and Rehder (2020), in expectation.
//!
//! A variable that is set stays so, and the chain flips only the others. To imagine, the sampler draws the
//! actual world from its chain, and then works out exactly what would have happened in each such state.

use rustc_hash::FxHashMap;

use super::elimination::eliminate;
use super::mechanisms::Mechanisms;
use super::network::{Answer, Query, States, members, states_of};
use crate::circuit::{TooLarge, Value};

/// Given to each state that the shortest chain cannot reach, so that every query has an answer.
const LEAST_VISITS: f64 = 1e-10;

/// How many steps of a chain are added up together.
const BLOCK: usize = 4;

/// Each state, with its expected visits.
type Visits<'a> = Vec<(u32, Value<'a>)>;

/// The visits, by the interventions and the places of the strengths.
#[derive(Default)]
pub struct Sampler<'a>(FxHashMap<(States, Vec<usize>), Visits<'a>>);

impl<'a> Sampler<'a> {
    pub fn answer(
        &mut self,
        mechanisms: &mut Mechanisms<'_, 'a>,
        query: &Query,
        length: Value<'a>,
        longest: usize,
    ) -> Result<Answer<'a>, TooLarge> {
        mechanisms.tie(&query.strengths);
        let every = (1 << mechanisms.network.variables.len()) - 1;
        let free: u32 = every & !query.done.variables();
        let key = (query.done, query.strengths.clone());
        if !self.0.contains_key(&key) {
            length.circuit.room_for(longest << free.count_ones())?;
            self.0.insert(key.clone(), visits(mechanisms, free, query.done.present, length, longest));
        }
        let (mut part, mut whole) = (length.constant(0.0), length.constant(0.0));
        for &(state, visits) in self.0[&key].iter().filter(|entry| query.seen.hold_in(entry.0)) {
            let share = if query.supposed.variables() == 0 {
                length.constant(f64::from((state >> query.target & 1 == 1) == query.state))
            } else {
                let seen = States { present: state, absent: every & !state };
                let exact = eliminate(mechanisms, &Query { seen, ..query.clone() })?;
                exact.part / exact.whole
            };
            (part, whole) = (part + share * visits, whole + visits);
        }
        Ok(Answer { part, whole, rest: length.constant(1.0) })
    }
}

/// Expected visits to each state in the first `length` states of a Metropolis chain that starts with the
/// `free` variables all absent or all present. A fraction of a step counts in part.
fn visits<'a>(
    mechanisms: &mut Mechanisms<'_, 'a>,
    free: u32,
    set: u32,
    length: Value<'a>,
    longest: usize,
) -> Visits<'a> {
    let (size, one) = (free.count_ones() as usize, length.constant(1.0));
    let states: Vec<u32> = states_of(free).map(|state| state | set).collect();
    let mut chance = |&state: &u32| {
        members(free).fold(one, |joint, variable| joint * mechanisms.chance(variable, [state; 2]))
    };
    let joint: Vec<Value> = states.iter().map(&mut chance).collect();

    // For each state, the chance of moving by each flip, and that of staying.
    let flip =
        |from: usize, bit: usize| (joint[from ^ 1 << bit] / joint[from]).min(1.0) * (1.0 / size as f64);
    let moves: Vec<Vec<Value>> =
        (0..states.len()).map(|from| (0..size).map(|bit| flip(from, bit)).collect()).collect();
    let stays: Vec<Value> =
        moves.iter().map(|moves| moves.iter().fold(one, |rest, &chance| rest - chance)).collect();

    let step = |now: &[Value<'a>]| -> Vec<Value<'a>> {
        let arriving = |to: usize| {
            // Symmetry makes some neighbours equally likely, and then one product serves them all.
            let mut terms = vec![(now[to], stays[to])];
            for (from, bit) in (0..size).map(|bit| (to ^ 1 << bit, bit)) {
                match terms.iter_mut().find(|term| term.0 == now[from]) {
                    Some(term) => term.1 = term.1 + moves[from][bit],
                    None => terms.push((now[from], moves[from][bit])),
                }
            }
            terms.iter().fold(length.constant(0.0), |sum, &(chance, rate)| sum + rate * chance)
        };
        (0..now.len()).map(arriving).collect()
    };
    let distance = |index: usize| (index.count_ones() as usize).min(size - index.count_ones() as usize);
    let start = (0..states.len()).map(|index| one * (0.5 * f64::from(distance(index) == 0))).collect();
    let visits = sum_steps(start, step, length, longest).into_iter().enumerate();
    let visits = visits.map(|(index, visits)| visits + LEAST_VISITS * f64::from(distance(index) > 1));
    states.into_iter().zip(visits).collect()
}

/// The sum of the first `length` of the vectors `now`, `step(now)`, `step(step(now))` and so on.
///
/// `step` is linear. So only the first vector of each block is added up, and the steps within a block are
/// then taken once, on the sums.
fn sum_steps<'a>(
    mut now: Vec<Value<'a>>,
    step: impl Fn(&[Value<'a>]) -> Vec<Value<'a>>,
    length: Value<'a>,
    longest: usize,
) -> Vec<Value<'a>> {
    let add = |sums: &[Value<'a>], share: Value<'a>, terms: &[Value<'a>]| -> Vec<Value<'a>> {
        sums.iter().zip(terms).map(|(&sum, &term)| sum + share * term).collect()
    };
    let zeros = vec![length.constant(0.0); now.len()];
    // The starts of the blocks that count in full, the start of the last, and how much of that counts.
    let (mut full, mut last, mut rest) = (zeros.clone(), zeros.clone(), length);
    let mut reached = length.constant(1.0);
    for end in (BLOCK..longest).step_by(BLOCK) {
        let passed = length.at_least(end as f64).choose(1.0, 0.0);
        (full, last) = (add(&full, passed, &now), add(&last, reached - passed, &now));
        (rest, reached) = (rest - passed * BLOCK as f64, passed);
        now = (0..BLOCK).fold(now, |now, _| step(&now));
    }
    last = add(&last, reached, &now);
    // The very last share has no cap, so that a chain of the greatest length still has a slope.
    let tail = add(&full, (rest - (BLOCK - 1) as f64).max(0.0), &last);
    (0..BLOCK - 1).rev().fold(tail, |later, offset| {
        let (one, share) = (length.constant(1.0), (rest - offset as f64).max(0.0));
        add(&add(&step(&later), one, &full), one.min(share), &last)
    })
}
