//! What each model predicts. Values, vectors and derivatives all come from these definitions.

use super::{Family, Graph, Model, TASKS, Tying, mutation};
use crate::numbers::Number;

/// Bits of a state's index in a joint distribution: the middle variable, Ci and Cj.
const E: usize = 1;
const CI: usize = 2;
const CJ: usize = 4;

impl Tying {
    /// Where the strengths of Ci and Cj, then their priors, stand among the parameters.
    #[inline(always)]
    pub(super) fn places(self, asked: usize) -> [usize; 4] {
        match self {
            Self::Shared => [1, 1, 2, 2],
            Self::Role => [1, 2, 3, 3],
            Self::Cause => [1 + asked, 2 - asked, 3, 3],
            Self::CauseAndPrior => [1 + asked, 2 - asked, 3 + asked, 4 - asked],
        }
    }
}

/// Tasks I to XI, with outer variable `asked` (0 or 1) as Ci.
#[inline(always)]
pub fn predict<N: Number>(model: &Model, parameters: &[N], asked: usize) -> [N; TASKS] {
    let [mi, mj, pi, pj] = model.tying.places(asked);
    let (base, mi, mj) = (parameters[0], parameters[mi], parameters[mj]);
    let priors = [parameters[pi], parameters[pj]];
    let absent =
        if model.family == Family::Logistic { logistic(base, mi, mj) } else { noisy_or(base, mi, mj) };

    let mut tasks = match (model.family, model.graph) {
        (Family::NoisyOr | Family::BayesianSampler, Graph::Collider) => {
            noisy_or_collider(&absent, mi, priors)
        }
        _ => {
            let mut states = joint(model.graph, asked, &absent, priors);
            if model.family == Family::MutationSampler {
                states = mutation::visits(&states, parameters[3]);
            }
            conditionals(&states)
        }
    };
    if model.family == Family::BayesianSampler {
        let d = parameters[3];
        for task in &mut tasks {
            *task = (d + d).complement() * *task + d;
        }
    }
    tasks
}

/// The chance that an effect is absent, by whether the link on Ci's side and that on Cj's are active.
type Absent<N> = [[N; 2]; 2];

#[inline(always)]
fn noisy_or<N: Number>(b: N, mi: N, mj: N) -> Absent<N> {
    let (neither, first) = (b.complement(), b.complement() * mi.complement());
    [[neither, neither * mj.complement()], [first, first * mj.complement()]]
}

#[inline(always)]
fn logistic<N: Number>(w0: N, wi: N, wj: N) -> Absent<N> {
    let (one, neither, second) = (w0.constant(1.0), w0.exp(), wj.exp());
    let first = neither * wi.exp();
    [[one.share(neither), one.share(neither * second)], [one.share(first), one.share(first * second)]]
}

/// The chance of being absent and that of being present, from the first.
#[inline(always)]
fn both<N: Number>(absent: N) -> [N; 2] {
    [absent, absent.complement()]
}

#[inline(always)]
fn joint<N: Number>(graph: Graph, asked: usize, absent: &Absent<N>, [pi, pj]: [N; 2]) -> [N; 8] {
    let (root_i, root_j) = ([pi.complement(), pi], [pj.complement(), pj]);
    let link_i = [both(absent[0][0]), both(absent[1][0])];
    let link_j = [both(absent[0][0]), both(absent[0][1])];
    let mut states = [pi; 8];
    for state in 0..8 {
        let (e, i, j) = (state / E % 2, state / CI % 2, state / CJ % 2);
        states[state] = match graph {
            Graph::Collider => root_i[i] * root_j[j] * both(absent[i][j])[e],
            Graph::Fork => root_i[e] * link_i[e][i] * link_j[e][j],
            Graph::Chain if asked == 0 => root_i[i] * link_i[i][e] * link_j[e][j],
            Graph::Chain => root_j[j] * link_j[j][e] * link_i[e][i],
        };
    }
    states
}

#[inline(always)]
fn conditionals<N: Number>(s: &[N; 8]) -> [N; TASKS] {
    [
        s[E].share(s[0]),
        s[E | CJ].share(s[CJ]),
        s[E | CI | CJ].share(s[CI | CJ]),
        (s[CI | CJ] + s[CI | CJ | E]).share(s[CJ] + s[CJ | E]),
        (s[CI] + s[CI | E]).share(s[0] + s[E]),
        s[CI | E | CJ].share(s[E | CJ]),
        (s[CI | E] + s[CI | E | CJ]).share(s[E] + s[E | CJ]),
        s[CI | E].share(s[E]),
        s[CI | CJ].share(s[CJ]),
        (s[CI] + s[CI | CJ]).share(s[0] + s[CJ]),
        s[CI].share(s[0]),
    ]
}

/// `conditionals` of `joint` with the common factors cancelled: four divisions in place of eleven.
/// The causes are independent (IV = V), and stay so when the effect is absent (IX = X = XI).
#[inline(always)]
fn noisy_or_collider<N: Number>(absent: &Absent<N>, mi: N, [pi, pj]: [N; 2]) -> [N; TASKS] {
    let (neither, other) = (absent[0][0].complement(), absent[0][1].complement());
    let (own, two) = (absent[1][0].complement(), absent[1][1].complement());
    let (qi, qj) = (pi.complement(), pj.complement());
    let (with_other, alone) = ([pi * two, qi * other], [pi * own, qi * neither]);
    let vi = with_other[0].share(with_other[1]);
    let vii = (pj * with_other[0] + qj * alone[0]).share(pj * with_other[1] + qj * alone[1]);
    let viii = alone[0].share(alone[1]);
    let ix = (pi * mi.complement()).share(qi);
    [neither, other, two, pi, pi, vi, vii, viii, ix, ix, ix]
}
