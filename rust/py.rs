//! The binding to Python: converts arrays, releases the GIL and maps errors.

use std::num::NonZero;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2};
use pulp::Arch;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::analysis::{self, Cell, Criterion, Plan};
use crate::models::{EVERY_QUERY, Graph, Model};
use crate::solver::{Effort, Solver};
use crate::workers::{Progress, supervise};

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type NamedRange = (&'static str, f64, f64);

fn require(condition: bool, message: &'static str) -> PyResult<()> {
    condition.then_some(()).ok_or_else(|| PyValueError::new_err(message))
}

fn find_model(name: &str, graph: &str) -> PyResult<Model> {
    let graph = match graph {
        "collider" => Graph::Collider,
        "fork" => Graph::Fork,
        "chain" => Graph::Chain,
        _ => return Err(PyValueError::new_err("no such graph")),
    };
    Model::new(name, graph).ok_or_else(|| PyValueError::new_err("no such model on this graph"))
}

fn find_arch(name: Option<&str>) -> PyResult<Arch> {
    let found = crate::instruction_sets().into_iter().find(|set| name.is_none_or(|name| name == set.0));
    found.map(|set| set.1).ok_or_else(|| PyValueError::new_err("no such instruction set"))
}

/// Runs `work` on at most `threads` threads without the GIL, and meanwhile serves Ctrl-C and `progress`.
fn run<T: Send>(
    py: Python<'_>,
    threads: Option<NonZero<usize>>,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Progress) -> T + Send,
) -> PyResult<T> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = threads.map_or(cores, |threads| threads.get().min(4 * cores));
    let watch = |done: usize| {
        Python::attach(|py| {
            py.check_signals()?;
            progress.map_or(Ok(()), |progress| progress.call1(py, (done,)).map(drop))
        })
    };
    py.detach(|| supervise(threads, work, watch)).map_err(|error| PyOSError::new_err(error.to_string()))?
}

/// The attributes of `causalrun.fitting.cells.Rows`.
#[derive(FromPyObject)]
struct Rows<'py> {
    ends: Vec<usize>,
    seeds: Vec<u64>,
    unit: PyReadonlyArray1<'py, u32>,
    query: PyReadonlyArray1<'py, u32>,
    value: PyReadonlyArray1<'py, f64>,
    weight: PyReadonlyArray1<'py, f64>,
    scatter: PyReadonlyArray1<'py, f64>,
    reference: PyReadonlyArray1<'py, f64>,
}

impl Rows<'_> {
    fn cells(&self) -> PyResult<Vec<Cell<'_>>> {
        let (unit, query, value) = (self.unit.as_slice()?, self.query.as_slice()?, self.value.as_slice()?);
        let (count, scatter, reference) =
            (self.weight.as_slice()?, self.scatter.as_slice()?, self.reference.as_slice()?);
        let lengths = [query.len(), value.len(), count.len(), scatter.len(), reference.len()];
        require(
            lengths == [unit.len(); 5] && self.ends.len() == self.seeds.len(),
            "columns differ in length",
        )?;
        require(query.iter().all(|&query| (query as usize) < EVERY_QUERY.len()), "no such query")?;
        require(value.iter().all(|value| (0.0..=1.0).contains(value)), "a judgment lies outside 0 to 1")?;
        require(count.iter().all(|count| (1.0..1e15).contains(count)), "a row stands for no judgment")?;
        let starts = std::iter::once(0).chain(self.ends.iter().copied());
        let cell = |((start, &end), &seed): ((usize, &usize), &u64)| {
            require(start < end && end <= unit.len(), "a cell has no rows")?;
            let mut units = unit[start..end].to_vec();
            units.sort_unstable();
            units.dedup();
            require(units.iter().copied().eq(0..units.len() as u32), "units are not numbered from 0")?;
            Ok(Cell {
                unit: &unit[start..end],
                query: &query[start..end],
                value: &value[start..end],
                count: &count[start..end],
                scatter: &scatter[start..end],
                reference: &reference[start..end],
                seed,
            })
        };
        starts.zip(&self.ends).zip(&self.seeds).map(cell).collect()
    }
}

/// The attributes of `causalrun.fitting.cells.Method`.
#[derive(FromPyObject)]
struct Method {
    models: Vec<String>,
    huber_delta: Option<f64>,
    select_by: String,
    resamples: usize,
    percentiles: bool,
    threads: Option<NonZero<usize>>,
}

impl Method {
    fn plan(&self, graph: &str) -> PyResult<Plan> {
        let criterion = match self.select_by.as_str() {
            "loocv_r2" => Criterion::Loocv,
            "aic" => Criterion::Aic,
            "bic" => Criterion::Bic,
            _ => return Err(PyValueError::new_err("no such criterion")),
        };
        let models = self.models.iter().map(|name| find_model(name, graph)).collect::<PyResult<_>>()?;
        let &Self { huber_delta, resamples, percentiles, .. } = self;
        Ok(Plan { models, huber_delta, criterion, resamples, percentiles, arch: Arch::new() })
    }
}

#[pymodule]
mod _core {
    use super::*;
    use crate::tails;

    #[pyfunction]
    fn t_tail(t: f64, freedom: f64) -> f64 {
        tails::t_tail(t, freedom)
    }

    #[pyfunction]
    fn t_quantile(p: f64, freedom: f64) -> f64 {
        tails::t_quantile(p, freedom)
    }

    #[pyfunction]
    fn chi_squared_tail(x: f64, freedom: f64) -> f64 {
        tails::chi_squared_tail(x, freedom)
    }

    #[pyfunction]
    fn optimised() -> bool {
        !cfg!(debug_assertions)
    }

    #[pyfunction]
    fn instruction_sets() -> Vec<&'static str> {
        crate::instruction_sets().iter().map(|set| set.0).collect()
    }

    #[pyfunction]
    fn model_names() -> Vec<&'static str> {
        Model::names()
    }

    #[pyfunction]
    fn measure_names() -> (Vec<&'static str>, Vec<&'static str>) {
        (analysis::OBSERVED.to_vec(), analysis::FITTED.to_vec())
    }

    #[pyfunction]
    fn describe(model: &str, graph: &str) -> Option<(Vec<NamedRange>, usize)> {
        let model = find_model(model, graph).ok()?;
        let parameters =
            model.parameters.iter().map(|parameter| (parameter.name, parameter.lower, parameter.upper));
        Some((parameters.collect(), model.queries().len()))
    }

    #[pyfunction]
    fn predict<'py>(
        py: Python<'py>,
        parameters: PyReadonlyArray2<f64>,
        model: &str,
        graph: &str,
    ) -> PyResult<Floats<'py>> {
        let (model, parameters) = (find_model(model, graph)?, parameters.as_slice()?);
        let ranges = model.parameters.iter().cycle();
        let within =
            parameters.iter().zip(ranges).all(|(value, range)| (range.lower..=range.upper).contains(value));
        require(
            within && parameters.len() % model.parameters.len() == 0,
            "parameters lie outside their ranges",
        )?;
        Ok(py.detach(|| model.predict(parameters)).into_pyarray(py))
    }

    /// Fills `fitted`, and says whether every problem was valid.
    #[pyfunction]
    #[allow(clippy::too_many_arguments)]
    fn fit_means(
        py: Python<'_>,
        means: PyReadonlyArray2<f64>,
        weights: PyReadonlyArray2<f64>,
        mut fitted: PyReadwriteArray2<f64>,
        model: &str,
        graph: &str,
        huber_delta: Option<f64>,
        thorough: bool,
        threads: Option<NonZero<usize>>,
        instructions: Option<&str>,
    ) -> PyResult<bool> {
        let model = find_model(model, graph)?;
        let (width, size) = (model.queries().len(), model.parameters.len());
        let (means, weights, fitted) = (means.as_slice()?, weights.as_slice()?, fitted.as_slice_mut()?);
        let count = fitted.len() / size;
        require([means.len(), weights.len()] == [count * width; 2], "arrays differ in shape")?;
        let effort = if thorough { Effort::Thorough } else { Effort::Standard };
        let solver = Solver::new(model, huber_delta, &vec![1; width], effort, find_arch(instructions)?);
        let batch = solver.batch();
        if count <= batch {
            return Ok(py.detach(|| solver.fit(means, weights, fitted)).is_ok());
        }
        run(py, threads, None, |progress| {
            let problems = means.par_chunks(batch * width).zip(weights.par_chunks(batch * width));
            problems.zip(fitted.par_chunks_mut(batch * size)).with_max_len(1).all(
                |((means, weights), fitted)| {
                    !progress.stopped() && solver.fit(means, weights, fitted).is_ok()
                },
            )
        })
    }

    #[pyfunction]
    fn estimate<'py>(
        py: Python<'py>,
        rows: Rows<'py>,
        method: Method,
        graph: &str,
        progress: Py<PyAny>,
    ) -> PyResult<(Floats<'py>, Floats<'py>)> {
        let (cells, plan) = (rows.cells()?, method.plan(graph)?);
        let results =
            run(py, method.threads, Some(&progress), |progress| analysis::estimate(&cells, &plan, progress))?;
        let measures = results.iter().flat_map(|result| result.measures.as_flattened());
        let profiles = results.iter().flat_map(|result| &result.profiles);
        Ok((PyArray1::from_iter(py, measures.copied()), PyArray1::from_iter(py, profiles.copied())))
    }

    #[pyfunction]
    fn jackknife<'py>(
        py: Python<'py>,
        rows: Rows<'py>,
        method: Method,
        graph: &str,
        progress: Py<PyAny>,
    ) -> PyResult<Floats<'py>> {
        let (cells, plan) = (rows.cells()?, method.plan(graph)?);
        let results = run(py, method.threads, Some(&progress), |progress| {
            analysis::jackknife(&cells, &plan, progress)
        })?;
        Ok(results.concat().into_pyarray(py))
    }
}
