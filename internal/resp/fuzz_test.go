package resp

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// converseBlindly sends anything at all. Whatever comes back must be whole
// replies, and the server must go on and give back what the client held.
func converseBlindly(t *testing.T, input []byte) {
	synctest.Test(t, func(t *testing.T) {
		s := smallBudget().start(t)
		nc := s.dial()
		must(t, nc.SetReadDeadline(time.Now().Add(time.Second)))
		go func() { _, _ = nc.Write(input) }() // the server may close first
		for r := bufio.NewReader(nc); ; {
			if _, err := readReply(r); err == io.EOF || os.IsTimeout(err) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
		}
		_ = nc.Close()
		synctest.Wait()
		c := s.connect()
		c.do("FLUSHALL", "OK")
		c.do("INFO", "...connected_clients:1\r\n...blocked_clients:0\r\ntracking_clients:0\r\n...sluice_budget_used:0\r\n...")
	})
}

// scriptRequests returns the requests of each case in testdata, as one connection's inline input.
func scriptRequests(t testing.TB) (cases []string) {
	files, err := filepath.Glob("testdata/*.txt")
	must(t, err)
	for _, file := range files {
		for _, script := range readCases(t, file) {
			var input string
			for _, line := range script[1:] {
				request, _, _ := strings.Cut(line, " => ")
				_, command, _ := strings.Cut(request, " ")
				input += command + "\n"
			}
			cases = append(cases, input)
		}
	}
	return cases
}

func FuzzBytes(f *testing.F) {
	for _, input := range scriptRequests(f) {
		f.Add([]byte(input))
	}
	f.Add(encode("XADD log * a 1", "XRANGE log - +"))
	f.Fuzz(converseBlindly)
}

// FuzzCommands stays among valid requests far more than FuzzBytes. Each four
// bytes pick a request from the scripts, a place in it, and a word to put there.
func FuzzCommands(f *testing.F) {
	requests := strings.Split(strings.Join(scriptRequests(f), ""), "\n")
	words := strings.Fields(`"" 0 1 -1 2-0 9223372036854775807 -9223372036854775808 18446744073709551615-18446744073709551615 * $ > + - ( ~ q g log COUNT IDS STREAMS FORCE`)
	f.Add([]byte("any bytes are a conversation, and these make for a first one"))
	f.Fuzz(func(t *testing.T, choices []byte) {
		input := "XGROUP CREATE q g 0 MKSTREAM\nXADD q 1 n 1\nXADD log 1 n 1\n"
		for ; len(choices) >= 4; choices = choices[4:] {
			request := strings.Fields(requests[(int(choices[0])<<8|int(choices[1]))%len(requests)])
			switch at, word := int(choices[2]%16), int(choices[3])%(len(words)+4); {
			case at >= len(request):
			case word < len(words):
				request[at] = words[word]
			default:
				request = request[:at]
			}
			input += strings.Join(request, " ") + "\n"
		}
		converseBlindly(t, []byte(input))
	})
}

func TestEveryCommandSurvivesEveryLength(t *testing.T) {
	for _, top := range newTable().all {
		var input string
		for _, cmd := range append([]*command{top}, top.subcommands...) {
			for _, filler := range []string{" 1", ` ""`} {
				for n := range 12 {
					input += strings.ReplaceAll(cmd.fullName, "|", " ") + strings.Repeat(filler, n) + "\n"
				}
			}
		}
		converseBlindly(t, []byte("XGROUP CREATE 1 1 0 MKSTREAM\n"+input))
	}
}
