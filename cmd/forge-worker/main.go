// Command forge-worker is Forge as a standalone Worker, which forge/wrangler.jsonc builds for Wasm.
package main

import (
	"github.com/edgeforge/edgeforge/forge"
	"github.com/edgeforge/edgeforge/runtime/entry"
)

var program = entry.Register(forge.New)

func main() { program.Main() }
