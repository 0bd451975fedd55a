package workflows

import "time"

// The limits that are the same on every plan. Sizes are in bytes.
const (
	MaxBatch       = 100
	MaxIDSize      = 100
	MaxStepName    = 256
	MaxPayloadSize = 1 << 20 // the JSON of parameters, a whole batch, an event or a result
	MaxRetries     = 10_000
	MaxWait        = 365 * 24 * time.Hour // a sleep, or a wait for an event
)
