SELECT repeat('0', CAST(/* bytes */ 2 AS integer)) AS cell
