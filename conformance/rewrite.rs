//! Reads the graph file `FROM`, and writes it to each `TO`, for `graph_files.py`.

use anyhow::Context;

fn main() -> anyhow::Result<()> {
    let mut paths = std::env::args_os().skip(1);
    let graph = tosa_oracle::Graph::read(paths.next().context("usage: rewrite FROM TO...")?)?;
    Ok(paths.try_for_each(|path| graph.write(path))?)
}
