//! Changes to a JSON document that keep it well formed. Those to its bytes seldom do.

use serde_json::{Map, Value, json};

/// Changes one number, flag, name or list in `document`.
pub fn change(document: &mut Value, seed: u32) {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let mut places = Vec::new();
    list_places(document, String::new(), &mut places);
    let Some(place) = rng.choice(&places) else { return };
    // What stands under the same key elsewhere is likely to make sense here.
    let key = |place: &str| {
        place.trim_end_matches(|c: char| !c.is_alphabetic()).rsplit('/').next().map(String::from)
    };
    let alike: Vec<_> = places.iter().filter(|other| key(other) == key(place)).collect();
    let other = rng.choice(alike).and_then(|other| document.pointer(other)).cloned();
    let Some(value) = document.pointer_mut(place) else { return };
    let old = value.clone();
    match value {
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(_) => *value = number(&old, &mut rng),
        Value::String(text) if text.parse::<f64>().is_ok() => {
            *text = number(&old, &mut rng).to_string()
        }
        Value::Array(list) if !list.is_empty() && rng.bool() => match rng.usize(..list.len()) {
            position if rng.bool() => drop(list.remove(position)),
            position => list.push(list[position].clone()),
        },
        _ => *value = other.unwrap_or_default(),
    }
    // A size has to change in every tensor that shares it, and a type likewise.
    if rng.bool() && (place.contains("/shape/") || place.ends_with("/type")) {
        let new = if old.is_string() { json!(rng.choice(TYPES)) } else { value.clone() };
        let same = places.iter().filter(|other| key(other) == key(place));
        for place in same {
            document
                .pointer_mut(place)
                .into_iter()
                .filter(|v| **v == old)
                .for_each(|v| *v = new.clone());
        }
    }
    grow_constants(document);
}

const TYPES: [&str; 10] =
    ["BOOL", "INT8", "INT16", "INT32", "INT48", "INT64", "FP8E4M3", "FP16", "BF16", "FP32"];

/// The JSON pointer of each value. Only the start of a long list counts, lest data drown the rest.
fn list_places(value: &Value, place: String, places: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        list_places(inner, format!("{place}/{key}"), places);
    }
    for (i, inner) in value.as_array().into_iter().flatten().enumerate() {
        if i < 32 || !inner.is_number() {
            list_places(inner, format!("{place}/{i}"), places);
        }
    }
    places.push(place);
}

fn number(old: &Value, rng: &mut fastrand::Rng) -> Value {
    let power = 1_i128 << rng.choice([7, 8, 13, 15, 16, 30, 31, 32, 62, 63, 64]).unwrap_or(0);
    let whole = match rng.u8(..8) {
        0..3 => i128::from(old.as_i64().unwrap_or(0)) + rng.i128(-2..=2),
        3..5 => rng.i128(0..70),
        5 => power - rng.i128(0..2),
        6 => -power,
        _ => return json!(rng.choice([0.5, -1.5, 1e-45, 3.4e38, -3.4e38, 1e308, -1e308])),
    };
    serde_json::Number::from_i128(whole).map_or(json!(0), Value::Number)
}

/// Repeats the data of each of a graph's constants that has become too short for its shape.
fn grow_constants(document: &mut Value) {
    let grow = |tensor: &mut Map<String, Value>| {
        let dtype = tosa_oracle::DType::from_name(tensor.get("type")?.as_str()?)?;
        let mut sizes = tensor.get("shape")?.as_array()?.iter().map(Value::as_u64);
        let needed = sizes.try_fold(dtype.width() as u64, |all, size| all.checked_mul(size?))?;
        let data = tensor.get_mut("data")?.as_array_mut()?;
        if (data.len() as u64..1 << 14).contains(&needed) {
            *data = data.iter().cloned().cycle().take(needed as usize).collect();
        }
        Some(())
    };
    let tensors = document.pointer_mut("/regions/0/blocks/0/tensors").and_then(Value::as_array_mut);
    for tensor in tensors.into_iter().flatten().filter_map(Value::as_object_mut) {
        grow(tensor);
    }
}
