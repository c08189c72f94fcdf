/** The builds of torch that this platform can have, and the server's size with each. */

export interface Build {
  name: string;
  download: string;
  disk: string;
  /** Where torch comes from, if not from PyPI. */
  index?: string;
}

const CPU = { name: "CPU", download: "400 MB", disk: "1.5 GB" };

/** An Intel Mac has no torch, and gets llama.cpp in its place. */
export const COMPILES = process.platform === "darwin" && process.arch === "x64";

/** PyPI's torch brings CUDA on Linux, and only there. */
export const BUILDS: Build[] =
  process.platform === "linux"
    ? [
        { ...CPU, index: "https://download.pytorch.org/whl/cpu" },
        { name: "NVIDIA GPU", download: "3 GB", disk: "6 GB" },
      ]
    : [{ ...CPU, name: "this computer" }];
