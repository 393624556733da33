package nodetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Links that are like those that players have.
var (
	LAN       = Link{RoundTrip: 2 * time.Millisecond}
	Broadband = Link{RoundTrip: 30 * time.Millisecond, Jitter: 4 * time.Millisecond, Loss: 0.001}
	WiFi      = Link{RoundTrip: 60 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.01}
	Mobile    = Link{RoundTrip: 150 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.05}
	Awful     = Link{RoundTrip: 400 * time.Millisecond, Jitter: 100 * time.Millisecond, Loss: 0.2, Duplicate: 0.05, ByteRate: 32 << 10}
)

func presets() map[string]Link {
	return map[string]Link{"perfect": {}, "lan": LAN, "broadband": Broadband, "wifi": WiFi, "mobile": Mobile, "awful": Awful}
}

// PresetNames lists the names that Preset takes.
func PresetNames() string { return strings.Join(slices.Sorted(maps.Keys(presets())), ", ") }

// Preset returns a link by name, for a flag.
func Preset(name string) (Link, error) {
	link, ok := presets()[strings.ToLower(name)]
	if !ok {
		return link, fmt.Errorf("unknown link %q: use one of %s", name, PresetNames())
	}
	return link, nil
}
