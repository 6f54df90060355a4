"""The script that Streamlit runs."""

import streamlit as st

from ser_zoo.app import listening, results

st.set_page_config("ser-zoo", layout="wide")
pages = [
    st.Page(listening.page, title="Try", url_path="try", default=True),
    st.Page(results.page, title="Results", url_path="results"),
]
st.navigation(pages, position="top").run()
