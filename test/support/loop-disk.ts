import { execFileSync } from "node:child_process";
import { rmSync, truncateSync, writeFileSync } from "node:fs";
import { requireProgram } from "./programs.js";

const PACKAGES = { ext4: "e2fsprogs", xfs: "xfsprogs", btrfs: "btrfs-progs" };

/** Mounts a new file system on the folder, and gives a function that unmounts it. It needs root. */
export function mountLoopDisk(kind: keyof typeof PACKAGES, folder: string, sizeMb: number, options = "defaults") {
  const image = `${folder}.img`;
  writeFileSync(image, "");
  truncateSync(image, sizeMb * 2 ** 20);
  execFileSync(requireProgram(`mkfs.${kind}`, PACKAGES[kind]), ["-q", image], { stdio: "ignore" });
  // Direct, so that the data is not cached twice.
  const device = execFileSync("losetup", ["--find", "--show", "--direct-io=on", image], { encoding: "utf8" }).trim();
  try {
    execFileSync("mount", ["-o", options, device, folder]);
  } finally {
    // Both go once it is unmounted.
    execFileSync("losetup", ["--detach", device]);
    rmSync(image);
  }
  return () => void execFileSync("umount", ["--lazy", folder]);
}
