package document

import (
	"encoding/json"
	"slices"
	"strconv"
)

// AppendJSON appends what encoding/json writes for a document: compact, with sorted keys and <, > and & escaped.
// What JSON cannot hold, such as an infinity, becomes null.
func AppendJSON(dst []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(dst, "null"...)
	case string:
		return AppendString(dst, v)
	case bool:
		return strconv.AppendBool(dst, v)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case []any:
		return appendList(dst, v)
	case map[string]any:
		return appendObject(dst, v)
	default:
		return appendMarshalled(dst, value)
	}
}

// AppendString appends a JSON string.
func AppendString(dst []byte, text string) []byte {
	start, copied := len(dst), 0
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			dst, copied = append(append(dst, text[copied:i]...), '\\', c), i+1
		case c == '\n':
			dst, copied = append(append(dst, text[copied:i]...), '\\', 'n'), i+1
		case c < ' ' || c > '~' || c == '<' || c == '>' || c == '&':
			return appendMarshalled(dst[:start], text)
		}
	}
	return append(append(dst, text[copied:]...), '"')
}

func appendList(dst []byte, list []any) []byte {
	dst = append(dst, '[')
	for i, item := range list {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendJSON(dst, item)
	}
	return append(dst, ']')
}

func appendObject(dst []byte, object map[string]any) []byte {
	keys := make([]string, 0, 16)
	for key := range object {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	dst = append(dst, '{')
	for i, key := range keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendJSON(append(AppendString(dst, key), ':'), object[key])
	}
	return append(dst, '}')
}

func appendMarshalled(dst []byte, value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		return append(dst, "null"...)
	}
	return append(dst, text...)
}
