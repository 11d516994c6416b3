//! `tosa-oracle devices`.

use anyhow::Result;
use serde_json::json;

use super::outcome::{Exit, print, print_json};
use crate::error::Printable;
use crate::exec::{DeviceInfo, Finding, OpenCl, Support};

/// List the OpenCL devices
#[derive(clap::Args)]
pub(super) struct Args {
    /// Test each device's arithmetic, and show what is worked around or left to the CPU
    #[arg(long)]
    test: bool,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let (mut exit, mut entries) = (Exit::SUCCESS, Vec::new());
    for device in OpenCl::devices()? {
        // One broken driver must not hide the outcomes of the others.
        let tested = args.test.then(|| OpenCl::test_device(device.index));
        let mut entry = json!(device);
        match &tested {
            Some(Ok(findings)) => entry["tests"] = json!(findings),
            Some(Err(error)) => (exit, entry["error"]) = (Exit::NOT_DONE, error.to_string().into()),
            None => {}
        }
        entries.push(entry);
        if !json {
            show(&device, tested)?;
        }
    }
    if json {
        print_json(&json!({ "devices": entries }))?;
    }
    Ok(exit)
}

fn show(device: &DeviceInfo, tested: Option<crate::Result<Vec<Finding>>>) -> Result<()> {
    let DeviceInfo { index, name, platform, driver, is_gpu, memory, lacks } = device;
    let (kind, mebibytes) = (if *is_gpu { "GPU, " } else { "" }, memory >> 20);
    print(format_args!("{index}: {name} ({kind}{mebibytes} MiB, {platform} {driver})"))?;
    let lines: Vec<String> = match tested {
        None => {
            lacks.iter().map(|lack| format!("nodes that need {lack} are left to the CPU")).collect()
        }
        Some(Ok(findings)) => findings.iter().map(describe).collect(),
        Some(Err(error)) => vec![format!("it could not be tested: {error}")],
    };
    for line in lines {
        print(format_args!("   {}", Printable(&line)))?;
    }
    Ok(())
}

fn describe(Finding { feature, support, reason }: &Finding) -> String {
    let outcome = match support {
        Support::Native => "passed",
        Support::WorkedAround => "worked around",
        Support::Missing => "left to the CPU",
    };
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{feature:14}{outcome}{reason}")
}
