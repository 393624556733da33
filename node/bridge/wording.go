package bridge

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/repnode/repnode/core"
)

// The node's errors speak of its Go API. A game across the link knows bridge.proto and the keys of repnode serve.
var (
	// goWords has whole phrases, so that a game's own names are left as they are.
	goWords = strings.NewReplacer(
		"has MaxObjects (", "has limits.objects (",
		"than MaxObjectBytes (", "than limits.object_bytes (",
		"than MaxMessageBytes", "than limits.message_bytes",
		"than MaxBacklog (", "than limits.backlog (",
		fmt.Sprintf("MaxViews (%d)", core.MaxViews), fmt.Sprint(core.MaxViews),
		fmt.Sprintf("MaxGroups (%d)", core.MaxGroups), fmt.Sprint(core.MaxGroups),
		fmt.Sprintf("MinByteRate (%d)", core.MinByteRate), fmt.Sprint(core.MinByteRate),
		"TickRate is ", "tick_rate is ",
		"its Rewind of ", "its rewind_ms of ",
		"a Predicted class cannot have a PollRate", "a predicted class cannot have a poll_rate",
		"its At {", "its at {",
		"} and Direction {", "} and direction {",
		"its Range ", "its range ",
		"its Cone ", "its cone ",
		"goes with a Direction", "goes with a direction",
		"the route Near ", "ROUTE_NEAR ",
		`that is tagged "`, `with the option "`,
		"tag option ", "option ",
		`a Quantiser needs its size, as in rep:"bits=12"`, "a TYPE_CUSTOM needs its size, as in bits=12",
		"apply to a Quantiser", "apply to TYPE_CUSTOM",
		"apply to type schema.Handle", "apply to TYPE_OBJECT",
		"apply to type []uint8", "apply to TYPE_BYTES",
		"apply to type bool", "apply to TYPE_BOOL",
		"of type bridge.octet", "of type uint8",
		"use a slice", "use a list",
	)
	// goCall is the method that refused a subobject. The refusal names the change instead.
	goCall = regexp.MustCompile(`\b[A-Z]\w+: (object \d+ is a subobject)`)
)

// reword returns an error of the node's in the link's words.
func reword(err error) string { return goCall.ReplaceAllString(goWords.Replace(err.Error()), "$1") }
