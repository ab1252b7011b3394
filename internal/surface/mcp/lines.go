package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// readLines parses each line of in that is not blank, until in ends or each returns false.
func readLines(in io.Reader, each func(message) bool) error {
	reader := bufio.NewReader(in)
	var line []byte
	for {
		var err error
		line, err = readLine(reader, line[:0])
		wanted := true
		switch content := bytes.TrimRight(line, "\r\n"); {
		case len(content) > maxMessageBytes || len(line) > longestLine:
			wanted = each(unreadable(tooLarge()))
		case len(bytes.TrimSpace(content)) > 0:
			wanted = each(parseMessage(content))
		}
		if !wanted || errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

const longestLine = maxMessageBytes + len("\r\n")

// readLine reads to the end of a line, but keeps little more of it than longestLine.
func readLine(reader *bufio.Reader, line []byte) ([]byte, error) {
	for {
		piece, err := reader.ReadSlice('\n')
		if len(line) <= longestLine {
			line = append(line, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}
