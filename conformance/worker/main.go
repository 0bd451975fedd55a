// Command worker is the conformance suite as a standalone Worker, which ../wrangler.jsonc builds for Wasm.
package main

import (
	"github.com/edgeforge/edgeforge/conformance"
	"github.com/edgeforge/edgeforge/runtime/entry"
)

var program = entry.Register(conformance.New)

func main() { program.Main() }
