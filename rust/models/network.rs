//! A causal network, the questions asked of it, and the theory that answers them.

use super::elimination::eliminate;
use super::mechanisms::Mechanisms;
use super::mutation::Sampler;
use crate::circuit::{TooLarge, Value};

/// The most variables that a network may have. A state of two worlds must fit in 32 bits.
pub const MOST_VARIABLES: usize = 16;

/// The theory behind a model. A sampler's own parameter is the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Each link, and each leak, works or not by a coin of its own.
    NoisyOr,
    /// The log-odds are a bias plus a weight for each cause that is present.
    Logistic,
    /// A chance for each state of the causes.
    Table,
    /// A short Metropolis chain on the noisy-OR states.
    MutationSampler {
        /// The greatest chain length for which the circuit is right.
        longest: usize,
    },
    /// The noisy-OR answer, pulled to the middle.
    BayesianSampler,
}

/// A binary variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The place among the parameters of its prior, leak or bias. In a table there is a place for each
    /// state of its causes, with the first cause changing slowest.
    pub base: Vec<usize>,
    /// Whether its generating causes act only together.
    pub together: bool,
}

/// An arrow between two variables.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// Where it starts.
    pub cause: usize,
    /// Where it ends.
    pub effect: usize,
    /// Whether it stops its effect, and does not generate it.
    pub prevents: bool,
}

/// The states of some variables, a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct States {
    /// The variables that are present.
    pub present: u32,
    /// The variables that are absent.
    pub absent: u32,
}

impl States {
    pub(super) fn variables(self) -> u32 {
        self.present | self.absent
    }

    /// Whether these agree with `state`, which gives every variable.
    pub(super) fn hold_in(self, state: u32) -> bool {
        self.present & !state == 0 && self.absent & state == 0
    }
}

/// The chance that `target` is in `state`.
#[derive(Clone, Debug)]
pub struct Query {
    /// The variable asked about.
    pub target: usize,
    /// True asks whether it is present.
    pub state: bool,
    /// The evidence, in the actual world.
    pub seen: States,
    /// The interventions.
    pub done: States,
    /// The counterfactual premise. `target` is then that of the imagined world.
    pub supposed: States,
    /// For each link, the place of its strength among the parameters. Some models vary it by query.
    pub strengths: Vec<usize>,
}

/// An answer is `part / whole`. The evidence has the chance `whole * rest`, or one in proportion to it.
#[derive(Clone, Copy)]
pub(super) struct Answer<'a> {
    pub part: Value<'a>,
    pub whole: Value<'a>,
    pub rest: Value<'a>,
}

/// All that a built-in model's predictions depend on, but for the values of its parameters.
#[derive(Clone, Debug)]
pub struct Network {
    /// The theory.
    pub family: Family,
    /// In any order.
    pub variables: Vec<Variable>,
    /// They must form no cycle.
    pub links: Vec<Link>,
    /// What is asked.
    pub queries: Vec<Query>,
}

impl Network {
    /// Whether every number in it names a variable, a link, or one of `size` parameters.
    pub fn is_consistent(&self, size: usize) -> bool {
        let count = self.variables.len();
        let variable = |(index, variable): (usize, &Variable)| {
            let causes = if self.family == Family::Table { self.incoming(index).count() } else { 0 };
            Some(variable.base.len()) == 1usize.checked_shl(causes as u32)
                && variable.base.iter().all(|&place| place < size)
        };
        let query = |query: &Query| {
            let named = query.seen.variables() | query.done.variables() | query.supposed.variables();
            (query.target < count && named >> count == 0 && query.strengths.len() == self.links.len())
                && query.strengths.iter().all(|&place| place < size)
        };
        count <= MOST_VARIABLES
            && self.links.iter().all(|link| link.cause.max(link.effect) < count)
            && self.variables.iter().enumerate().all(variable)
            && self.queries.iter().all(query)
    }

    /// The links into `variable`, each with its number.
    pub(super) fn incoming(&self, variable: usize) -> impl Iterator<Item = (usize, &Link)> + Clone {
        self.links.iter().enumerate().filter(move |(_, link)| link.effect == variable)
    }

    pub(super) fn answers<'a>(&self, parameters: &[Value<'a>]) -> Result<Vec<Answer<'a>>, TooLarge> {
        let (mut mechanisms, mut sampler) = (Mechanisms::new(self, parameters), Sampler::default());
        let last = parameters[parameters.len() - 1];
        let answer = |query: &Query| match self.family {
            Family::MutationSampler { longest } => sampler.answer(&mut mechanisms, query, last, longest),
            Family::BayesianSampler => eliminate(&mut mechanisms, query)
                .map(|exact| Answer { part: (1.0 - 2.0 * last) * exact.part + last * exact.whole, ..exact }),
            _ => eliminate(&mut mechanisms, query),
        };
        self.queries.iter().map(answer).collect()
    }
}

/// Every state of `variables`, in rising order.
pub(super) fn states_of(variables: u32) -> impl Iterator<Item = u32> {
    let next = move |&state: &u32| (state != variables).then(|| state.wrapping_sub(variables) & variables);
    std::iter::successors(Some(0), next)
}

/// The number of each of `variables`.
pub(super) fn members(variables: u32) -> impl Iterator<Item = usize> + Clone {
    (0..(u32::BITS - variables.leading_zeros()) as usize).filter(move |&bit| variables >> bit & 1 == 1)
}
