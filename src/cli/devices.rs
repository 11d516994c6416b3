//! `tosa-oracle devices`.

use anyhow::Result;
use serde_json::json;

use super::outcome::{Exit, print, print_json};
use crate::exec::{DeviceInfo, OpenCl};

/// List the OpenCL devices
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(json: bool) -> Result<Exit> {
    let devices = OpenCl::devices()?;
    if json {
        print_json(&json!({ "devices": devices }))?;
        return Ok(Exit::SUCCESS);
    }
    for DeviceInfo { index, name, platform, driver, is_gpu, memory, lacks } in &devices {
        let (kind, mebibytes) = (if *is_gpu { "GPU, " } else { "" }, memory >> 20);
        print(format_args!("{index}: {name} ({kind}{mebibytes} MiB, {platform} {driver})"))?;
        for lack in lacks {
            print(format_args!("   nodes that need {lack} are left to the CPU"))?;
        }
    }
    Ok(Exit::SUCCESS)
}
