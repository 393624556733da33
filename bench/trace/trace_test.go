package trace

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const plain = `tick,id,x,y,z,yaw,health
7,10,1.5,-2,0.25,3,90
7,9,0,0,,,
8,ball,4,4,1,0,1
9,10,2.5,-2,,,
`

func TestEveryFormReadsTheSame(t *testing.T) {
	want := &Trace{Ticks: 3, MostAtOnce: 2, Tracks: []Track{
		{"9", []Row{{}}},
		{"10", []Row{{X: 1.5, Y: -2, Z: 0.25, Yaw: 3, Health: 90}, {Tick: 2, X: 2.5, Y: -2, Z: 0.25, Yaw: 3, Health: 90}}},
		{"ball", []Row{{Tick: 1, X: 4, Y: 4, Z: 1, Health: 1}}},
	}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":          plain,
		"BOM":            "\ufeff" + plain,
		"UTF-16":         utf16,
		"CRLF":           strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(plain, "\n", "\r"),
		"tabs":           strings.ReplaceAll(plain, ",", "\t"),
		"spaces":         strings.ReplaceAll(plain, ",", " , "),
		"decimal commas": strings.NewReplacer(",", ";", ".", ",").Replace(plain),
		"empty rows":     strings.ReplaceAll(plain, "\n", "\n\n,,,\n"),
		"a title":        "Play 4; \"the\" goal, by id\n\n" + plain,
		"another order": `Health,Y,X,note,"ID",Yaw,Z,TICK
,-2,2.5,"a, b",10,,,9.0
1,4,4,,ball,0,1,8
,0,0,,9,,,7
90,-2,1.5,,10,3,0.25,7`,
	} {
		got, err := Read(strings.NewReader(text))
		require.NoError(t, err, name)
		for _, track := range got.Tracks {
			for i := range track.Rows {
				track.Rows[i].line = 0
			}
		}
		assert.Equal(t, want, got, name)
	}
}

func TestABadTraceIsRefusedByName(t *testing.T) {
	const start = "A title\r\ntick,id,x,y,health\r\n\r\n0,a,0,0,1\r\n"
	for text, want := range map[string]string{
		"":                                  "no header was found",
		"tick,id,x,height\n0,a,0,0\n":       "line 1: the header has no column y",
		"tick,id,x,y,X\n":                   "line 1: the header has a duplicate column x",
		"tick,id,x,y\n":                     "no rows",
		"tick;id;x;y\n0;a;0.5;1,200\n":      `line 2, column y: "1,200" has another decimal mark`,
		start + "1,a,abc,0":                 `line 5, column x: "abc" is not a number`,
		start + "1,a,0,NaN":                 `line 5, column y: "NaN" is not a number`,
		start + `1,a,"1,200",0`:             `line 5, column x: "1,200" is not a number`,
		start + "1,a,0":                     `line 5, column y: "" is not a number`,
		start + "1,a,1e999,0":               `line 5, column x: "1e999" is not from -1000000 to 1000000`,
		start + "1,a,0,0,256":               `line 5, column health: "256" is not from 0 to 255`,
		start + "1.5,a,0,0":                 `line 5, column tick: "1.5" is not a whole number`,
		start + "1,,0,0":                    `line 5, column id: "" is empty`,
		start + "1,a,0,5,0,5":               "line 5 has 6 values, and the header has 5 columns",
		start + "1,\"a,0,0\n2,a,0,0":        "line 5: extraneous or missing",
		start + "1,a,0,0\n0,a,1,1":          `line 6: id "a" has a duplicate row for tick 0; the first is on line 4`,
		start + "1700000000000,a,0,0\nnext": "line 5, column tick: 1700000000000 is too far from 0 on line 4",
	} {
		_, err := Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestEndlessJunkIsRefused(t *testing.T) {
	_, err := Read(zeros{})
	assert.ErrorContains(t, err, "no header was found")
}
