package value

// Size is about how many bytes a value holds, for limits on memory.
func Size(v Value) int {
	const overhead = 16
	size := overhead
	switch v := v.(type) {
	case Text:
		size += len(v)
	case Bytes:
		size += len(v)
	case JSON:
		size += len(v)
	case List:
		for _, item := range v {
			size += Size(item)
		}
	case Object:
		for _, member := range v {
			size += Size(member.Value)
		}
	}
	return size
}
