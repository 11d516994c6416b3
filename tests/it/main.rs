//! Black-box tests of the library and the commands, in one binary so that they link once.

mod accuracy;
mod command;
mod common;
mod conformance;
mod control_flow;
mod cpu;
mod custom;
mod damaged_graphs;
mod descriptors;
mod diagnose;
mod dynamic_shapes;
mod field_reports;
mod generate_command;
mod graph;
mod graph_files;
mod judging;
mod limits;
mod mlir;
mod npy;
mod opencl;
mod run_command;
mod runs;
mod stored;
mod test_command;
mod verdicts;
mod verify_commands;
