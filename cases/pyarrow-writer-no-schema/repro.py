import io

from pyarrow import parquet

schemas = {}
parquet.ParquetWriter(io.BytesIO(), schema=schemas.get("orders"))
