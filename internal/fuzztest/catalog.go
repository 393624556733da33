package fuzztest

import (
	"bytes"
	"slices"
	"strings"
)

// members are what EditCatalog can put in a class, a message or a field, by the values that each can be given.
var members = []struct{ names, values string }{
	{"kind", `"bool" "int" "int64" "uint64" "float32" "float64" "stepped" "angle" "rotation" "custom" "ref" "string" "token" "bytes" "list" "map"`},
	{"when", `"everyone" "owner" "others" "replay" "live" "nobody" "initial" "switch"`},
	{"name", `"" "Used" "Key" "Value" "Pos" "Health" "Unit" "(gone)" "other"`},
	{"count bits", "0 1 2 3 4 -1 12 24 32 33 64 1000000000"},
	{"min max", "0 1 -1 255 65535 -2147483648 2147483647 4294967295 -9223372036854775808 9223372036854775807"},
	{"step snap", "0 -1 1e-12 0.5 1e12 1e308"},
	{"position predicted toNode input", "true false"},
	{"delivery", `"reliable" "bulk" "unreliable"`},
	{"maxObjectBytes maxMessageBytes tickRate", "1 64 240 1000 16777216"},
	{"elem", `null {"fields":null} {"fields":[{"kind":"int"}]} {"fields":[{"kind":"list","elem":{}}]}`},
	{"fields classes messages", "null [] [{}]"},
}

// EditCatalog changes JSON that holds a catalog, as each four bytes of edits say. Nearly all changes to its
// bytes would only break the JSON. An edit adds a last member to an object, which overrides any of that name.
func EditCatalog(text, edits []byte) []byte {
	const most = 16
	for edit := range slices.Chunk(edits[:4*min(len(edits)/4, most)], 4) {
		pieces := bytes.Split(text, []byte("}"))
		m, at := members[int(edit[1])%len(members)], int(edit[0])%len(pieces)
		pick := func(among string, by byte) string {
			all := strings.Fields(among)
			return all[int(by)%len(all)]
		}
		pieces[at] = slices.Concat(pieces[at], []byte(`,"`+pick(m.names, edit[2])+`":`+pick(m.values, edit[3])))
		text = bytes.Join(pieces, []byte("}"))
	}
	return text
}
