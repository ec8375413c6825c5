// The default renditions by sharp, tuned as vips.py is: node sharp.cjs DROP OUT

const { mkdirSync, readdirSync } = require("node:fs");
const { join } = require("node:path");
const sharp = require("sharp");

const SIZES = { high: 2048, low: 960, thumb: 320 };
const [drop, out] = process.argv.slice(2);
const waiting = readdirSync(drop);

async function work() {
  for (let file; (file = waiting.pop()); ) {
    let source = () => sharp(join(drop, file), { ignoreIcc: true, failOn: "none" }).autoOrient();
    for (const [name, size] of Object.entries(SIZES)) {
      const { data, info } = await source()
        .resize(size, size, { fit: "inside", withoutEnlargement: true })
        .raw()
        .toBuffer({ resolveWithObject: true });
      const raw = { width: info.width, height: info.height, channels: info.channels };
      source = () => sharp(data, { raw });
      await source()
        .jpeg({ quality: 85, optimiseCoding: false })
        .toFile(join(out, name, `${file}.jpg`));
    }
  }
}

sharp.cache(false);
sharp.concurrency(1);
for (const name of Object.keys(SIZES)) mkdirSync(join(out, name), { recursive: true });
work();
work();
